package initconfig

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/internal/text/display"
	"example.com/cfn-bootstrap/internal/text/weburl"
)

// Init is everything that cfn-init reads from a resource's Metadata. Create one with [Parse], and call [Init.Select] to
// get the configs to run and the problems found.
type Init struct {
	// Configs holds every config in the order written, whether or not a configSet uses it.
	Configs []*Config
	// Authentication holds the usable entries of AWS::CloudFormation::Authentication, in the order written.
	Authentication []Authentication

	pos          document.Pos
	configs      map[string]*Config
	sets         map[string]*configSet
	setNames     []string
	setsUnknown  bool
	problems     []Diagnostic // problems that apply whichever configs are selected
	authProblems []Diagnostic
	inConfigs    []configProblems // one entry for each config that has problems
}

type configProblems struct {
	config   *Config
	problems []Diagnostic
}

// Parse parses a resource's Metadata for a Linux host. It is shorthand for [ParseFor] with [Linux].
func Parse(metadata *document.Node) *Init { return ParseFor(Linux, metadata) }

// ParseFor parses a resource's Metadata by the rules of the target system. It returns nil if the
// AWS::CloudFormation::Init block is missing or empty.
//
// ParseFor returns no errors, because whether a problem is an error depends on which configs are selected.
// [Init.Select] reports them.
func ParseFor(target Target, metadata *document.Node) *Init {
	return ParseEach(metadata, func(*document.Node) Target { return target })
}

// ParseEach is like [ParseFor], but calls targetOf to choose the target of each config.
func ParseEach(metadata *document.Node, targetOf func(config *document.Node) Target) *Init {
	in := &Init{configs: map[string]*Config{}, sets: map[string]*configSet{}}
	block := value{Node: metadata, problems: &in.problems}.get(InitKey)
	if block.empty() {
		return nil
	}
	in.pos = block.entry.Pos
	if block.unknown() {
		in.setsUnknown = true
		block.requireKnown()
	}
	if block.isObject() {
		// Diagnostic paths start at the config's name, so leave out the block's own key.
		block.parent = nil
		block.entry.Name = ""
	}
	for _, f := range block.Fields {
		if f.Key != "configSets" && f.Key != "Fn::Transform" {
			in.addConfig(targetOf(f.Value), block.child(f))
		}
	}
	in.parseSets(block)
	in.Authentication = parseAuthentication(value{Node: metadata, problems: &in.authProblems}.get(AuthenticationKey))
	return in
}

func (in *Init) addConfig(target Target, v value) {
	var problems []Diagnostic
	v.problems = &problems
	c := target.parseConfig(v)
	in.Configs = append(in.Configs, c)
	in.configs[c.Name] = c
	if len(problems) > 0 {
		in.inConfigs = append(in.inConfigs, configProblems{c, problems})
	}
}

// Sets returns the names of the configSets in the order written. Metadata without configSets has the one set "default".
// Sets returns nil if the names depend on unknown template inputs or on a macro.
func (in *Init) Sets() []string {
	if in.setsUnknown {
		return nil
	}
	return append([]string{}, in.setNames...)
}

// Select expands the named configSets into the configs to run, in order. A config that is listed twice is returned
// twice.
//
// Select also returns the problems in the whole Metadata, sorted by position. Don't run the configs if [HasErrors] is
// true of them. Errors in configs that were not selected are downgraded to warnings, and unresolved values there are
// not reported. The same goes for the Authentication block if no selected config downloads anything.
func (in *Init) Select(sets ...string) ([]*Config, []Diagnostic) {
	problems := slices.Clone(in.problems)
	fail := func(code, message string) {
		problems = append(problems, Diagnostic{Severity: Error, Code: code, Pos: in.pos, Message: message})
	}
	var selected []*Config
	for _, name := range sets {
		set := in.sets[name]
		if set == nil {
			if !in.setsUnknown {
				fail("unknown-configset", fmt.Sprintf("there is no configSet %q%s", name, nameHint(name, in.setNames)))
			}
			continue
		}
		if len(selected)+set.size > maxConfigs {
			fail("limit", "the configSets expand to more than the limit of 10,000 configs")
			break
		}
		selected = set.appendTo(selected)
	}

	runs := map[*Config]bool{}
	downloads := false
	for _, c := range selected {
		downloads = downloads || !runs[c] && c.downloads()
		runs[c] = true
	}
	for _, c := range in.inConfigs {
		problems = appendProblems(problems, c.problems, runs[c.config])
	}
	problems = appendProblems(problems, in.authProblems, downloads)
	slices.SortStableFunc(problems, func(a, b Diagnostic) int {
		return cmp.Or(a.Pos.Line-b.Pos.Line, a.Pos.Column-b.Pos.Column)
	})
	return selected, problems
}

// appendProblems appends problems to all. If they are in a part of the Metadata that the run doesn't use, they become
// warnings, and those about unresolved values are dropped.
func appendProblems(all, problems []Diagnostic, used bool) []Diagnostic {
	for _, d := range problems {
		if !used && d.Code == CodeUnresolved {
			continue
		}
		if !used {
			d.Severity = Warning
		}
		all = append(all, d)
	}
	return all
}

// downloads reports whether the config downloads anything, and so may need the Authentication entries.
func (c *Config) downloads() bool {
	return slices.ContainsFunc(c.Sources, func(s Source) bool { return weburl.Is(s.Location.V) }) ||
		slices.ContainsFunc(c.Files, func(f File) bool { return f.Source.Set }) ||
		slices.ContainsFunc(c.Packages, Packages.downloads)
}

// nameHint returns a hint to append to an error about an unknown name: the closest of names, or else a list of them. It
// returns "" if there is no useful hint.
func nameHint(name string, names []string) string {
	if len(names) == 0 || len(names) > 1000 {
		return ""
	}
	if len(names) > 20 {
		return display.DidYouMean(name, names)
	}
	return cmp.Or(display.DidYouMean(name, names), "; the choices are "+strings.Join(names, ", "))
}
