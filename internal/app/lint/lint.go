// Package lint finds mistakes in a template or in Metadata before deployment. It finds everything that a run would
// report, and also mistakes that no single run can see, such as a wait that nothing signals. If it can't be sure that
// something is a mistake, it reports nothing.
//
// Start reading at [Template], in template.go. Its first pass checks each resource's UserData and Init block in every
// scenario, and records their effects: what they run and signal. Its second pass compares those effects with what the
// stack waits for. Most other files hold one group of checks, and [Codes] lists the findings.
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
	// Resource and ConfigSets limit the check to one resource and to some configSets. Zero values mean all of them.
	Resource   string
	ConfigSets []string
	// Ignore holds the codes of the findings to leave out.
	Ignore []string
	// Helpers maps each helper's name, such as cfn-init, to a function that returns a new definition of its flags.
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
	// lookup caches searches in Metadata. Each scenario computes its own Metadata, so it starts a new lookup.
	lookup template.Lookup
	// target is the operating system of the resource that is being checked.
	target   initconfig.Target
	findings []initconfig.Diagnostic
}

func newLinter(data []byte, o Options) *linter {
	return &linter{Options: o, source: newSource(data), origin: asWritten, lookup: template.Lookup{}}
}

// Metadata checks one resource's Metadata without a template, and returns the findings sorted by position. data is the
// content of the file that the Metadata was parsed from, or nil if there is no file.
func Metadata(metadata *document.Node, data []byte, o Options) []initconfig.Diagnostic {
	l := newLinter(data, o)
	l.target = targetOf(nil, metadata, "")
	in := l.parse(metadata)
	l.checkMetadata(metadata, in)
	switch {
	case in != nil:
		l.checkTriggers(metadata, in)
		scripts := l.initScripts(in, metadata, l.checkHupFiles(in, metadata).hooks)
		for _, s := range scripts {
			l.checkScript(s)
			l.checkFailures(s)
		}
		l.checkOwners(in, scripts)
	case !metadata.Is(document.Object):
		l.report(initconfig.Error, "bad-value", metadata.Pos, "Metadata must be an object, not %s", metadata.Kind)
	default:
		l.report(initconfig.Warning, "no-init", metadata.Pos,
			"there is no %s, or it is empty, so nothing will run", initconfig.InitKey)
	}
	l.drop(0, l.ignoredIn(metadata))
	return l.result()
}

// checkMetadata reports the problems that a run would report, and doubtful values. in is the Init block, or nil.
func (l *linter) checkMetadata(metadata *document.Node, in *initconfig.Init) {
	l.checkMetadataKeys(metadata)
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
		// A run ignores a malformed reference in Authentication until it needs that entry. The check doesn't wait.
		if d.Code == "bad-reference" && strings.HasPrefix(d.Path, initconfig.AuthenticationKey) {
			d.Severity = initconfig.Error
		}
		l.findings = append(l.findings, d)
	}
	l.checkHTMLEscaping(in, metadata)
	l.checkLinkModes(in)
	l.checkSecrets(metadata)
	for text := range pyvalue.Strings(metadata) {
		l.checkPseudoDollars(l.textOf(text))
	}
}

// selectEach returns the configs and the problems that separate runs of the configSets would have. It selects the sets
// together, and splits them only if together they exceed a limit that each may be within.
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

// configsOf returns the configs of the given configSets, or of all the configSets if sets is nil.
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

// startsWithAny reports whether s starts with one of the ASCII characters in chars.
func startsWithAny(s, chars string) bool { return s != "" && strings.Contains(chars, s[:1]) }

// isAmong reports whether word is in a space-separated list.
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
