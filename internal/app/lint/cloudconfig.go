package lint

import (
	"errors"
	"slices"
	"strings"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/internal/text/display"
)

// checkCloudConfig checks a cloud-config part, and returns the scripts that cloud-init makes of its bootcmd and runcmd.
// It records the possible effects of the other keys in boot.
func (l *linter) checkCloudConfig(t text, boot *effects) []*script {
	root, err := document.Parse("cloud-config.yaml", []byte(t.value))
	inner := newSource([]byte(t.value))
	place := func(pos document.Pos) document.Pos { return t.place(max(inner.offset(pos), 0)) }
	if err != nil {
		// Text without a colon outside its comments has no keys, so nothing is lost if it doesn't parse.
		if fault, ok := errors.AsType[*document.Error](err); ok && mentions(t.value, ":") {
			l.report(initconfig.Warning, "bad-userdata", place(fault.Pos),
				"cloud-config doesn't parse: %s", fault.Message)
		}
		boot.noteText(t.value)
		return nil
	}
	usualKeys := []string{"runcmd", "bootcmd", "write_files", "packages"}
	textOf := func(n *document.Node) text {
		return text{n.Text, func(offset int) document.Pos { return t.place(max(inner.locate(n, offset), 0)) }}
	}
	var scripts []*script
	for _, f := range root.Members() {
		if hint := display.DidYouMean(f.Key, usualKeys); hint != "" && !slices.Contains(usualKeys, f.Key) {
			l.report(initconfig.Warning, "unknown-key", place(f.Pos),
				"cloud-init ignores the key %q%s", f.Key, hint)
		}
		if f.Key != "bootcmd" && f.Key != "runcmd" || len(f.Value.Items) == 0 {
			anyText(f.Value, func(text string) bool { boot.noteText(text); return false })
			continue
		}
		var lines []text
		for _, command := range f.Value.Items {
			if command.Is(document.Object) {
				l.report(initconfig.Error, "bad-userdata", place(command.Pos),
					"YAML reads this as a key and a value, so cloud-init runs nothing of %s; put it in quotes", f.Key)
				boot.noteText(t.value)
			}
			lines = append(lines, commandText(command, textOf))
		}
		scripts = append(scripts, &script{text: joinTexts(lines, "\n"), from: "UserData's " + f.Key, vital: true})
	}
	return scripts
}

// checkReplacedCommands reports a runcmd or a bootcmd that a later cloud-config part replaces.
func (l *linter) checkReplacedCommands(userData string, scripts []*script) {
	if containsAny(strings.ToLower(userData), "merge_how", "merge_type", "merge-type") {
		return
	}
	for i, s := range scripts {
		isReplacement := func(later *script) bool { return later.from == s.from }
		if s.from != "UserData" && slices.ContainsFunc(scripts[i+1:], isReplacement) {
			l.report(initconfig.Warning, "bad-userdata", s.place(0),
				"a later part replaces %s, so this won't run; join them, or give merge_how", s.from)
		}
	}
}
