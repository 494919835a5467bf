package lint

import (
	"cmp"
	"regexp"
	"strings"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/initconfig/pyvalue"
	"example.com/cfn-bootstrap/internal/format/template"
	"example.com/cfn-bootstrap/internal/text/secretref"
)

var referenceStart = regexp.MustCompile(`\{\{(?:resolve:(?:ssm-secure|secretsmanager)|instance:[\w-]+:)`)

// checkSecrets reports text in Metadata that is meant as a secret reference, but won't work as one.
func (l *linter) checkSecrets(metadata *document.Node) {
	for text := range pyvalue.Strings(metadata) {
		for _, at := range referenceStart.FindAllStringIndex(text.Text, -1) {
			start := text.Text[at[0]:at[1]]
			if service, byService := strings.CutPrefix(start, "{{resolve:"); byService {
				l.report(initconfig.Warning, "secret-in-metadata", l.textOf(text).place(at[0]),
					"%s:...}} is no way to keep a secret in Metadata, which is not hidden; "+
						"write {{instance:%s:...}}", start, strings.TrimSuffix(service, "-secure"))
			} else if !secretref.In(start) {
				l.report(initconfig.Warning, "bad-reference", l.textOf(text).place(at[0]),
					`%s...}} is left as it is; a secret's service is "ssm" or "secretsmanager"`, start)
			}
		}
	}
}

// firstSecret returns the position of the first secret reference in a run's configs.
func (l *linter) firstSecret(run applied) (pos document.Pos, found bool) {
	for _, c := range run.configs {
		search := func() *document.Node { return template.FindText(l.writtenConfig(run.served, c), secretref.In) }
		if n := cached(run.secrets, c, search); n != nil {
			return l.textOf(n).place(strings.Index(n.Text, "{{instance:")), true
		}
	}
	return pos, false
}

var subVariable = regexp.MustCompile(`\$\{([^${}]*)\}`)

// checkNoEcho reports uses of NoEcho parameters in n, which is a part of Metadata as it was written. function is "Ref"
// or "Sub" if n is the argument of one of those.
func (l *linter) checkNoEcho(n *document.Node, function string) {
	if n == nil {
		return
	}
	function = cmp.Or(strings.TrimPrefix(n.Tag, "!"), function)
	switch {
	case !n.Is(document.String):
	case function == "Ref" && l.isNoEcho(n.Text):
		l.reportNoEcho(n.Pos, n.Text)
	case function == "Sub":
		seen := map[string]bool{}
		for _, match := range subVariable.FindAllStringSubmatchIndex(n.Text, -1) {
			if name := n.Text[match[2]:match[3]]; l.isNoEcho(name) && !seen[name] {
				seen[name] = true
				l.reportNoEcho(l.textOf(n).place(match[0]), name)
			}
		}
	}
	for _, item := range n.Items {
		l.checkNoEcho(item, function)
	}
	for _, f := range n.Fields {
		l.checkNoEcho(f.Value, map[string]string{"Ref": "Ref", "Fn::Sub": "Sub"}[f.Key])
	}
}

func (l *linter) isNoEcho(parameter string) bool {
	hidden := l.template.Parameter(parameter).Get("NoEcho")
	return hidden.IsScalar() && isAmong(strings.ToLower(hidden.Text), "true yes on")
}

func (l *linter) reportNoEcho(pos document.Pos, parameter string) {
	l.report(initconfig.Warning, "secret-in-metadata", pos,
		"NoEcho does not hide the parameter %s in Metadata, which anyone who can describe the stack can read; "+
			"use {{instance:ssm:...}} or {{instance:secretsmanager:...}}", parameter)
}
