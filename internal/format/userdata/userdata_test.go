package userdata

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestKinds(t *testing.T) {
	for text, want := range map[string]Kind{
		"#!/bin/sh\n# MIME-Version: 1.0\n": Script,
		"\n #!/bin/sh":                     Script,
		"#cloud-config\n":                  CloudConfig,
		"#cloud-config-archive\n":          Other,
		"#cloud-boothook\ndate":            Boothook,
		"## template: jinja\n#!/bin/sh":    Other,
		"\x1f\x8b":                         Other,
		"date":                             Ignored,
	} {
		if diff := cmp.Diff([]Part{{want, text, 0}}, Split(text)); diff != "" {
			t.Errorf("%q:\n%s", text, diff)
		}
	}
}

func TestMultipart(t *testing.T) {
	const text = "MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=\"b\"\n\n" +
		"--b\nContent-Type: text/x-shellscript\n\n#cloud-config\na: b\n" +
		"--b\nContent-Type: text/x-shellscript\nContent-Transfer-Encoding: base64\n\nIyEvYmlu\nL3No\n" +
		"--b\nContent-Type: application/node.eks.aws\n\nkind: NodeConfig\n" +
		"--b\nContent-Type: text/x-shellscript\n\ndate\n" +
		"--b--\n"
	want := []Part{
		{CloudConfig, "#cloud-config\na: b", strings.Index(text, "#cloud")},
		{Script, "#!/bin/sh", -1},
		{Other, "kind: NodeConfig", strings.Index(text, "kind:")},
		{Script, "date", strings.Index(text, "date")},
	}
	if diff := cmp.Diff(want, Split(text)); diff != "" {
		t.Error(diff)
	}
	unclosed := Split(strings.TrimSuffix(text, "--b--\n"))
	if len(unclosed) != len(want) || strings.TrimSpace(unclosed[3].Text) != "date" {
		t.Errorf("without its closing boundary: %v", unclosed)
	}
}

// The parts are those that Python 3.11's email parser finds.
func TestMIMEAsPythonReadsIt(t *testing.T) {
	const head = "Content-Type: multipart/mixed; boundary=\"B\"\nMIME-Version: 1.0\n"
	const script = "--B\nContent-Type: text/x-shellscript\n#!/bin/sh\n"
	for name, c := range map[string]struct {
		text string
		want []string
	}{
		"no blank lines":        {head + script + script + "--B--\n", []string{"#!/bin/sh", "#!/bin/sh"}},
		"CRLF":                  {strings.ReplaceAll(head+"\n"+script+"--B--\n", "\n", "\r\n"), []string{"#!/bin/sh"}},
		"a folded header":       {strings.Replace(head, "; ", ";\n ", 1) + script + "--B--", []string{"#!/bin/sh"}},
		"space after boundary":  {head + "--B \n#!/bin/sh\n--B-- \nrest", []string{"#!/bin/sh"}},
		"a line like a header":  {head + "--B\nnote: a\n#!/bin/sh\n--B--", []string{"#!/bin/sh"}},
		"an unquoted boundary":  {strings.Replace(head, `"B"`, "//", 1) + "--//\n#!a\n--//--", []string{"#!a"}},
		"two boundaries":        {head + "--B\n--B--\n#!/bin/sh\n", []string{"#!/bin/sh"}},
		"an indented boundary":  {head + "\n --B\n#!/bin/sh\n", nil},
		"a blank line at first": {"\n" + head + script, nil},
	} {
		var got []string
		for _, part := range Split(c.text) {
			if part.Kind == Script && strings.HasPrefix(c.text[part.Offset:], part.Text) {
				got = append(got, part.Text)
			}
		}
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}
