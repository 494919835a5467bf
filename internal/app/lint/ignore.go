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

// settingsKey is the key in Metadata that holds our own settings: the gate, and the codes to ignore.
const settingsKey = "cfn-bootstrap"

// AddIgnored adds comma-separated codes to o.Ignore. It returns an error for a code that is unknown or can't be
// ignored.
func (o *Options) AddIgnored(codes string) error {
	for code := range strings.SplitSeq(codes, ",") {
		code = strings.TrimSpace(code)
		if err := validateIgnore(code); err != nil {
			return err
		}
		o.Ignore = append(o.Ignore, code)
	}
	return nil
}

// validateIgnore returns an error if a code is unknown or can't be ignored.
func validateIgnore(code string) error {
	codes := Codes()
	switch {
	case code == "syntax":
		return errors.New("syntax can't be ignored, as nothing else is checked in such a file")
	case codes[code] == "":
		hint := display.DidYouMean(code, slices.Sorted(maps.Keys(codes)))
		return fmt.Errorf("no finding has the code %q%s", code, hint)
	}
	return nil
}

// ignoredIn returns the codes that Metadata says to ignore, and reports any mistakes under settingsKey.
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
			if err := validateIgnore(item.Text); err != nil {
				l.report(initconfig.Error, "unknown-code", item.Pos, "%v", err)
			}
			codes = append(codes, item.Text)
		}
	}
	return codes
}

// drop removes the findings with any of the codes from l.findings[from:].
func (l *linter) drop(from int, codes []string) {
	kept := slices.DeleteFunc(l.findings[from:], func(d initconfig.Diagnostic) bool {
		return slices.Contains(codes, d.Code)
	})
	l.findings = l.findings[:from+len(kept)]
}

// forResource calls check, and treats its findings as being about one resource. It drops those that the resource's
// Metadata ignores, and all of them if the options select another resource.
func (l *linter) forResource(id string, check func()) {
	before := len(l.findings)
	check()
	l.drop(before, l.ignoredIn(l.template.Resource(id).Get("Metadata")))
	if l.Resource != "" && id != l.Resource {
		l.findings = l.findings[:before]
	}
}
