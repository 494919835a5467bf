package initconfig

import (
	"encoding/base64"
	"strings"
	"unicode"

	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/initconfig/mustache"
	"example.com/cfn-bootstrap/initconfig/pyvalue"
)

func (t Target) parseFile(v value) File {
	f := File{Entry: v.entry}
	if problem := t.checkFilePath(f.Name); problem != "" {
		v.report(Error, "bad-name", f.Pos, "%s", problem)
	}
	if !v.record("content", "source", "encoding", "context", "authentication", "mode", "owner", "group") {
		return f
	}
	if t == Windows {
		v.ignoreOnWindows("owner", "group")
	} else {
		f.Owner = v.get("owner").text()
		f.Group = v.get("group").text()
	}
	f.Authentication = v.get("authentication").text()
	f.Mode, f.Link = parseMode(v.get("mode"))
	if context := v.get("context"); !context.absent() {
		f.Context = context.Node
	}

	content := v.get("content")
	source := v.get("source")
	switch {
	case f.Link:
		f.Content = content.text()
		if content.empty() {
			v.report(Error, "missing-key", f.Pos, `a symbolic link needs its target as "content"`)
		}
	case content.empty() && !source.empty():
		f.Source = source.text()
		if f.Source.Set {
			source.checkURL()
		}
	case content.absent():
		v.report(Error, "missing-key", f.Pos, `a file needs "content" or "source"`)
	default:
		if !source.empty() && !content.unknown() {
			source.warn(`ignored, as there is "content"`)
		}
		f.Content = valueAt(t.parseContent(content, v.get("encoding"), f.Context), content.Pos)
	}
	f.findSecrets(v)
	if t == Linux && f.HasSecrets && f.Mode.V&0o004 != 0 {
		v.report(Warning, "readable-secret", f.Mode.Pos, "its mode lets every user read the secret in it")
	}
	return f
}

func (t Target) parseContent(content, encoding value, context *document.Node) string {
	name := encoding.text().V
	if name != "" && name != "plain" && name != "base64" {
		encoding.warn(`unknown encoding %q, taken as "plain"; the other is "base64"`, name)
	}
	switch {
	case content.Kind != document.String:
		if name == "base64" {
			encoding.warn("nothing is decoded: the content is not text, so it is written as JSON")
		}
		return pyvalue.JSON(content.Node)
	case name == "base64":
		if content.refuseSecrets("a secret can't be used in base64 content") {
			return ""
		}
		return decodeBase64(content)
	case context != nil:
		rendered, err := mustache.Render(content.Text, context)
		if err != nil {
			content.fail("invalid Mustache template: %v", err)
		}
		return t.withLineEnds(rendered.Text)
	}
	return t.withLineEnds(content.Text)
}

// decodeBase64 is as lenient as Python: it skips characters outside the alphabet, and ignores what follows the padding.
func decodeBase64(v value) string {
	const alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
	var kept []byte
	var padding int
	var skipped bool
	for _, r := range v.Text {
		ended := padding > 0 && (len(kept)+padding)%4 == 0
		switch {
		case unicode.IsSpace(r):
		case r == '=':
			if !ended && len(kept)%4 >= 2 {
				padding++
			}
		case !ended && strings.ContainsRune(alphabet, r):
			kept = append(kept, byte(r))
			padding = 0
		default:
			skipped = true
		}
	}
	data, err := base64.StdEncoding.DecodeString(string(kept) + strings.Repeat("=", padding))
	if err != nil {
		v.fail("not valid base64: it is cut short or lacks its padding")
	} else if skipped {
		v.warn("some of this is not base64, and is left out")
	}
	return string(data)
}
