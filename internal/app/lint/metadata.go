package lint

import (
	"path"
	"slices"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/initconfig/mustache"
	"example.com/cfn-bootstrap/internal/text/display"
)

func (l *linter) checkMetadataKeys(metadata *document.Node) {
	known := []string{initconfig.InitKey, initconfig.AuthenticationKey, settingsKey}
	for _, f := range metadata.Members() {
		if hint := display.DidYouMean(f.Key, known); hint != "" && !slices.Contains(known, f.Key) {
			l.report(initconfig.Warning, "unknown-key", f.Pos, "cfn-init does not read %q%s", f.Key, hint)
		}
	}
}

// writtenFile returns a file's entry as it is in the Metadata.
func (l *linter) writtenFile(metadata *document.Node, c *initconfig.Config, f initconfig.File) *document.Node {
	return l.lookup.Get(l.writtenConfig(metadata, c), "files", f.Name)
}

// checkHTMLEscaping reports Mustache tags whose values would be changed by HTML escaping.
func (l *linter) checkHTMLEscaping(in *initconfig.Init, metadata *document.Node) {
	for _, c := range in.Configs {
		for _, f := range c.Files {
			// In HTML and XML, escaping is what the author wants.
			if f.Context == nil || slices.Contains([]string{".html", ".htm", ".xml", ".xhtml"}, path.Ext(f.Name)) {
				continue
			}
			content := l.writtenFile(metadata, c, f).Get("content")
			if !content.Is(document.String) {
				continue
			}
			rendered, _ := mustache.Render(content.Text, f.Context) // the parser has reported any error
			for _, tag := range rendered.Escaped {
				l.report(initconfig.Warning, "html-escaped", l.textOf(content).place(tag.Start),
					`the value of {{%s}} in %s has & < > or ", which will be HTML-escaped; `+
						"write {{{%[1]s}}} to keep it as it is", tag.Name, f.Name)
			}
		}
	}
}

// checkScalarTypes warns of unquoted modes, numbers and booleans that CloudFormation may change on their way to the
// instance.
func (l *linter) checkScalarTypes(computed *document.Node) {
	for _, config := range computed.Get(initconfig.InitKey).Members() {
		for _, file := range config.Value.Get("files").Members() {
			if mode := file.Value.Get("mode"); mode != nil && mode.Bare && len(mode.Text) > 1 && mode.Text[0] == '0' {
				l.report(initconfig.Warning, "unquoted-mode", mode.Pos,
					`YAML may read the mode %s as a number, and change it; write "%[1]s"`, mode.Text)
			}
			content := file.Value.Get("content")
			if typed := firstNonString(content); typed != nil && !content.IsScalar() {
				l.report(initconfig.Warning, "stringified-content", typed.Pos,
					"the numbers and booleans in the content of %s will arrive as strings; "+
						"write the content as text, or use Fn::ToJsonString", file.Key)
			}
		}
	}
}

// firstNonString returns the first number or boolean in or below n, or nil.
func firstNonString(n *document.Node) *document.Node {
	if n == nil || n.Kind == document.Number || n.Kind == document.Bool {
		return n
	}
	children := slices.Clone(n.Items)
	for _, f := range n.Fields {
		children = append(children, f.Value)
	}
	for _, child := range children {
		if typed := firstNonString(child); typed != nil {
			return typed
		}
	}
	return nil
}
