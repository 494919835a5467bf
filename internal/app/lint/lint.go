// Package lint finds mistakes before they are deployed: all that a run would
// report, and broken wiring that no single run can see. Where it can't know, it stays quiet.
package lint

import (
	"slices"
	"strings"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/initconfig/pyvalue"
	"example.com/cfn-bootstrap/internal/format/options"
	"example.com/cfn-bootstrap/internal/format/template"
)

// Options describe a check.
type Options struct {
	// Resource and ConfigSets narrow it down, if set.
	Resource   string
	ConfigSets []string
	// Ignore holds the codes to leave out.
	Ignore []string
	// Helpers defines the command line of each helper, by its name: cfn-init, for one.
	Helpers map[string]func() *options.Program
}

// linter collects the findings for one file.
type linter struct {
	Options
	source source
	// origin follows a byte of a computed text back to the scalar that it was written in.
	origin func(n *document.Node, offset int) (*document.Node, int)
	// template is nil for a file of Metadata.
	template *template.Template
	survey
	// lookup is for Metadata. Each scenario computes its own, and so starts a new one.
	lookup template.Lookup
	// target is the system of the resource that is being checked.
	target   initconfig.Target
	findings []initconfig.Diagnostic
}

func newLinter(data []byte, o Options) *linter {
	return &linter{Options: o, source: newSource(data), origin: asWritten, lookup: template.Lookup{}}
}

// Metadata checks a resource's Metadata. data is the file that it came from, if any.
func Metadata(metadata *document.Node, data []byte, o Options) []initconfig.Diagnostic {
	l := newLinter(data, o)
	l.target = targetOf(nil, metadata, "")
	in := l.parse(metadata)
	l.metadata(metadata, in)
	switch {
	case in != nil:
		l.deadTriggers(metadata, in)
		scripts := l.initScripts(in, metadata, l.hupFiles(in, metadata).hooks)
		for _, s := range scripts {
			l.script(s)
			l.failures(s)
		}
		l.lateOwners(in, scripts)
	case !metadata.Is(document.Object):
		l.report(initconfig.Error, "bad-value", metadata.Pos, "Metadata must be an object, not %s", metadata.Kind)
	default:
		l.report(initconfig.Warning, "no-init", metadata.Pos,
			"there is no %s, or it is empty, so nothing will run", initconfig.InitKey)
	}
	l.drop(0, l.ignoredIn(metadata))
	return l.result()
}

// metadata reports what a run would. in is its Init block, or nil.
func (l *linter) metadata(metadata *document.Node, in *initconfig.Init) {
	l.misspeltKeys(metadata)
	if in == nil {
		return
	}
	var problems []initconfig.Diagnostic
	if l.ConfigSets == nil {
		_, problems = selectEach(in, in.Sets())
	} else {
		_, problems = in.Select(l.ConfigSets...)
	}
	unresolved := func(d initconfig.Diagnostic) bool { return d.Code == initconfig.CodeUnresolved }
	for _, d := range slices.DeleteFunc(problems, unresolved) {
		// A run lets a malformed reference in Authentication pass until it needs that entry.
		if d.Code == "bad-reference" && strings.HasPrefix(d.Path, initconfig.AuthenticationKey) {
			d.Severity = initconfig.Error
		}
		l.findings = append(l.findings, d)
	}
	l.escapedValues(in, metadata)
	l.linkModes(in)
	l.secrets(metadata)
	for text := range pyvalue.Strings(metadata) {
		l.lostPseudoDollars(l.textOf(text))
	}
}

// selectEach returns the configs and the problems of runs of the sets, one at a time.
// It selects them together, unless they then pass a limit that perhaps none does alone.
func selectEach(in *initconfig.Init, sets []string) ([]*initconfig.Config, []initconfig.Diagnostic) {
	configs, problems := in.Select(sets...)
	isLimit := func(d initconfig.Diagnostic) bool { return d.Code == "limit" }
	if len(sets) <= 1 || !slices.ContainsFunc(problems, isLimit) {
		return configs, problems
	}
	configs, problems = selectEach(in, sets[:len(sets)/2])
	moreConfigs, moreProblems := selectEach(in, sets[len(sets)/2:])
	return append(configs, moreConfigs...), append(problems, moreProblems...)
}

// configsOf returns the configs of some configSets, or with nil those of them all.
func configsOf(in *initconfig.Init, sets []string) []*initconfig.Config {
	if in.Sets() == nil {
		return in.Configs
	}
	if sets == nil {
		sets = in.Sets()
	}
	configs, _ := selectEach(in, sets) // the problems are reported with the Metadata
	return configs
}

func namesOf(configs []*initconfig.Config) map[string]bool {
	names := make(map[string]bool, len(configs))
	for _, c := range configs {
		names[c.Name] = true
	}
	return names
}

func containsAny(s string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(s, part) })
}

// startsWithAny reports whether a text starts with one of some ASCII characters.
func startsWithAny(s, chars string) bool { return s != "" && strings.Contains(chars, s[:1]) }

// isAmong reports whether a word is in a list with spaces between its words.
func isAmong(word, list string) bool {
	for member := range strings.SplitSeq(list, " ") {
		if member == word && word != "" {
			return true
		}
	}
	return false
}

// anyText reports whether a text or a key in or below n passes the test.
func anyText(n *document.Node, test func(string) bool) bool {
	return n != nil && (test(n.Text) ||
		slices.ContainsFunc(n.Items, func(item *document.Node) bool { return anyText(item, test) }) ||
		slices.ContainsFunc(n.Fields, func(f document.Field) bool { return test(f.Key) || anyText(f.Value, test) }))
}

// eachText visits the texts and the keys in or below n.
func eachText(n *document.Node, visit func(string)) {
	anyText(n, func(text string) bool {
		visit(text)
		return false
	})
}
