// Package lint finds mistakes before they are deployed: all that a run would
// report, and broken wiring that no single run can see. Where it can't know, it stays quiet.
package lint

import (
	"slices"
	"strings"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/internal/format/pyvalue"
	"example.com/cfn-bootstrap/internal/format/template"
	"example.com/cfn-bootstrap/internal/options"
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
	// target is the system of the resource that is being checked.
	target   initconfig.Target
	findings []initconfig.Diagnostic
}

func newLinter(data []byte, o Options) *linter {
	return &linter{Options: o, source: newSource(data), origin: asWritten}
}

// Metadata checks a resource's Metadata. data is the file that it came from, if any.
func Metadata(metadata *document.Node, data []byte, o Options) []initconfig.Diagnostic {
	l := newLinter(data, o)
	l.target = targetOf(nil, metadata, "")
	switch in := l.metadata(metadata); {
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

// metadata reports what a run would, and returns the Init block, if there is one.
func (l *linter) metadata(metadata *document.Node) *initconfig.Init {
	l.misspeltKeys(metadata)
	in := l.parse(metadata)
	if in == nil {
		return nil
	}
	// Set by set, since all of them together might pass the limit that none does alone.
	selections := [][]string{l.ConfigSets}
	if l.ConfigSets == nil {
		for set := range slices.Chunk(in.Sets(), 1) {
			selections = append(selections, set)
		}
	}
	for _, sets := range selections {
		_, problems := in.Select(sets...)
		unresolved := func(d initconfig.Diagnostic) bool { return d.Code == initconfig.CodeUnresolved }
		l.findings = append(l.findings, slices.DeleteFunc(problems, unresolved)...)
	}
	l.escapedValues(in, metadata)
	l.linkModes(in)
	l.secrets(metadata)
	for text := range pyvalue.Strings(metadata) {
		l.lostPseudoDollars(l.textOf(text))
	}
	l.credentials()
	return in
}

// configsOf returns the configs of some configSets, or with nil those of them all.
func configsOf(in *initconfig.Init, sets []string) []*initconfig.Config {
	if in.Sets() == nil {
		return in.Configs
	}
	if sets == nil {
		sets = in.Sets()
	}
	var configs []*initconfig.Config
	for _, set := range sets {
		selected, _ := in.Select(set) // the problems are reported with the Metadata
		configs = append(configs, selected...)
	}
	return configs
}

func containsAny(s string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(s, part) })
}

// isAmong reports whether a word is in a list with spaces between its words.
func isAmong(word, list string) bool { return slices.Contains(strings.Fields(list), word) }

// anyText reports whether a text or a key in or below n passes the test.
func anyText(n *document.Node, test func(string) bool) bool {
	return n != nil && (test(n.Text) ||
		slices.ContainsFunc(n.Items, func(item *document.Node) bool { return anyText(item, test) }) ||
		slices.ContainsFunc(n.Fields, func(f document.Field) bool { return test(f.Key) || anyText(f.Value, test) }))
}
