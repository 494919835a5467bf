package lint

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/internal/text/display"
)

// settingsKey is the key of Metadata under which codes are ignored.
const settingsKey = "cfn-bootstrap"

// AddIgnored takes codes with commas between them.
func (o *Options) AddIgnored(codes string) error {
	for code := range strings.SplitSeq(codes, ",") {
		code = strings.TrimSpace(code)
		if err := canIgnore(code); err != nil {
			return err
		}
		o.Ignore = append(o.Ignore, code)
	}
	return nil
}

// canIgnore says why a code can't be ignored, if it can't.
func canIgnore(code string) error {
	codes := Codes()
	switch {
	case code == "syntax":
		return errors.New("syntax can't be ignored, as nothing else is checked in such a file")
	case codes[code] == "":
		return fmt.Errorf("no finding has the code %q%s", code, display.DidYouMean(code, slices.Sorted(maps.Keys(codes))))
	}
	return nil
}

// ignoredIn returns the codes that Metadata switches off.
func (l *linter) ignoredIn(metadata *document.Node) []string {
	settings := metadata.Get(settingsKey)
	if settings != nil && !settings.Is(document.Object) {
		l.report(initconfig.Warning, "doubtful-value", settings.Pos, "write %s: {ignore: [CODE]}", settingsKey)
	}
	var codes []string
	for _, f := range settings.Members() {
		if f.Key != "ignore" {
			if f.Key != "gate" {
				l.report(initconfig.Warning, "unknown-key", f.Pos,
					`%s has only the keys "gate" and "ignore"`, settingsKey)
			}
			continue
		}
		items := f.Value.Items
		if !f.Value.Is(document.List) {
			items = []*document.Node{f.Value}
		}
		for _, item := range items {
			if err := canIgnore(item.Text); err != nil {
				l.report(initconfig.Error, "unknown-code", item.Pos, "%v", err)
			}
			codes = append(codes, item.Text)
		}
	}
	return codes
}

// drop removes the findings with some codes, from an index on.
func (l *linter) drop(from int, codes []string) {
	kept := slices.DeleteFunc(l.findings[from:], func(d initconfig.Diagnostic) bool {
		return slices.Contains(codes, d.Code)
	})
	l.findings = l.findings[:from+len(kept)]
}

// about calls check, and keeps what it finds if that is wanted for the resource.
func (l *linter) about(id string, check func()) {
	before := len(l.findings)
	check()
	l.drop(before, l.ignoredIn(l.template.Resource(id).Get("Metadata")))
	if l.Resource != "" && id != l.Resource {
		l.findings = l.findings[:before]
	}
}
