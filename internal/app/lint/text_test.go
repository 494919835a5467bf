package lint_test

import (
	"strings"
	"testing"
)

// In each case, ► stands before the tag that is escaped.
func TestEscapedTagsPlace(t *testing.T) {
	const yaml = `Parameters: {P: {Default: "{{{url}}}"}}
Conditions: {Never: !Equals [a, b]}
Resources:
 R:
  Metadata:
   AWS::CloudFormation::Init:
    config:
     files:
      /f:
       context: {url: a&b, plain: x}
       content: `
	const json = `{"Resources": {"R": {"Metadata": {"AWS::CloudFormation::Init": {"config": {"files": {"/f": {
		"context": {"url": "a&b"}, "content": `
	const indent = "\n        "
	for name, marked := range map[string]string{
		"a block":        yaml + "| # {{url}}" + indent + "{{plain}} {{{url}}}" + indent + "é ►{{url}}",
		"a long block":   yaml + "|" + strings.Repeat(indent+"{{{url}}}", 500) + indent + "►{{url}}",
		"a folded tag":   yaml + ">" + indent + "{{{ url }}}" + indent + "►{{" + indent + "url }}",
		"quoted":         yaml + `"{{{url}}}\n\n` + indent + `{{&url}}\t►{{url}}"`,
		"a section":      yaml + "'{{#no}}{{url}}{{/no}}" + indent + "►{{url}}'",
		"new delimiters": yaml + "'{{=<% %>=}}{{url}}" + indent + "►<%url%>'",
		"Sub":            yaml + "!Sub |" + indent + "${P} ${!url}" + indent + "►{{url}}",
		"a variable":     yaml + "!Sub" + indent + "- '${v} {{url}}'" + indent + "- v: '►{{url}}'",
		"a default":      strings.Replace(yaml, "{{{url}}}", "►{{url}}", 1) + "!Ref P",
		"Join": yaml + "!Join" + indent + `- "\n"` + indent + "- - !Ref P # {{url}}" +
			indent + "  - !If [Never, '{{url}}', x]" + indent + "  - a=►{{url}}",
		"JSON":           json + `"{{{url}}}\n\u00e9►{{url}}"}}}}}}}}`,
		"other escapes":  json + `"\ud83d\ude00 \/ \" \\ ►{{url}}"}}}}}}}}`,
		"doubled quotes": yaml + "&a 'it''s" + indent + "►{{url}}'",
		"a split tag":    json + `{"Fn::Join": ["", ["{{{url}}}\n",` + indent + `"►{{", "url}}"]]}}}}}}}}}`,
	} {
		t.Run(name, func(t *testing.T) { expect(t, marked, "warning html-escaped") })
	}
}
