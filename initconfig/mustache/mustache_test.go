package mustache

import (
	"strings"
	"testing"

	"example.com/cfn-bootstrap/initconfig/document"
)

func context() *document.Node {
	n, _ := document.ParseJSON("", []byte(`{"v": "a&<'\">", "t": true, "f": false, "z": 0, "n": null, "e": [],
		"l": ["x", "", "y"], "o": {"k": "inner", "n": null}, "k": "outer", "people": [{"k": "p"}, {"j": 1}]}`))
	return n
}

func TestRender(t *testing.T) {
	for template, want := range map[string]string{
		"{{v}} {{{v}}} {{& v }}":                  `a&amp;&lt;'&quot;&gt; a&<'"> a&<'">`,
		"{{t}},{{f}},{{z}},{{n}},{{e}},{{gone}}":  "True,False,0,,,",
		"{{l.0}}{{l.-1}}{{l.9}}{{k.0}}{{o.k}}":    "xyoinner",
		"{{{l}}} {{{o}}}":                         "['x', '', 'y'] {'k': 'inner', 'n': None}",
		"{{#l}}({{.}}){{/l}}":                     "(x)(y)",
		"{{#people}}{{k}} {{/people}}":            "p outer ",
		"{{#l}}{{#t}}{{.}}{{/t}}{{/l}}":           "xy",
		"{{^e}}a{{/e}}{{^t}}b{{/t}}{{#z}}c{{/z}}": "a",
		"a\n  {{#t}}  \r\nb\n  {{/t}}\nc":         "a\nb\nc",
		"a {{#t}}\nb{{/t}}\n":                     "a \nb\n",
		"{{! note }}\n{{> /etc/passwd }}\nx":      "x",
		"{{=<% %>=}}<% k %>{{k}}":                 "outer{{k}}",
		"ends in {{":                              "ends in ",
	} {
		if got, err := Render(template, context()); err != nil || got.Text != want {
			t.Errorf("%q: got %q, %v; want %q", template, got.Text, err, want)
		}
	}
}

func TestErrors(t *testing.T) {
	for template, want := range map[string]string{
		"\n{{open":       "line 2: a tag is empty or never closed",
		"{{#a}}\n{{/b}}": "line 2: this does not close the section opened on line 1",
		"{{/a}}":         "never opened",
		"{{^a}}":         "never closed",
		"{{=x}}":         "delimiters",
		strings.Repeat("{{#l}}", 40) + "x" + strings.Repeat("{{/l}}", 40): "limit of 32 MiB",
	} {
		if _, err := Render(template, context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20q: got %v, want %s", template, err, want)
		}
	}
}

func FuzzRender(f *testing.F) {
	f.Add("a\n {{#l}}\n{{.}}{{{o.k}}}{{/l}}{{=| |=}}|^e||/e|")
	data := context()
	f.Fuzz(func(t *testing.T, template string) {
		got, err := Render(template, data)
		if !strings.Contains(template, "{{") && (err != nil || got.Text != template) {
			t.Errorf("text without tags became %q, %v", got.Text, err)
		}
		if err != nil && !strings.Contains(err.Error(), "line ") && !strings.Contains(err.Error(), "limit") {
			t.Errorf("an error without a place: %v", err)
		}
	})
}

func TestReferencesToSecrets(t *testing.T) {
	const template = "{{instance:ssm:a}} {{p}} {{p.1}}{{=| |=}} {{instance:ssm:a}}"
	context, err := document.ParseJSON("", []byte(`{"p": "<{{instance:secretsmanager:b::&}}"}`))
	if err != nil {
		t.Fatal(err)
	}
	got, err := Render(template, context)
	if got.Text != "{{instance:ssm:a}} &lt;{{instance:secretsmanager:b::&}} { {{instance:ssm:a}}" || err != nil {
		t.Errorf("inline: %s, %v", got.Text, err)
	}
	got, err = RenderDownload(template, context, func(string) (string, error) { return "&{{p}}", nil })
	if got.Text != " &lt;&{{p}} { {{instance:ssm:a}}" || err != nil {
		t.Errorf("download: %s, %v", got.Text, err)
	}
}
