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

// Init is everything that cfn-init reads from a resource's Metadata.
type Init struct {
	// Configs holds every config in the order written, whether or not a set uses it.
	Configs        []*Config
	Authentication []Authentication

	pos          document.Pos
	configs      map[string]*Config
	sets         map[string]*configSet
	setNames     []string
	setsUnknown  bool
	problems     []Diagnostic // these concern every run
	authProblems []Diagnostic
	inConfigs    []configProblems // only of the configs that have any
}

type configProblems struct {
	config   *Config
	problems []Diagnostic
}

// Parse is [ParseFor] a Linux host.
func Parse(metadata *document.Node) *Init { return ParseFor(Linux, metadata) }

// ParseFor reads Metadata. It returns nil if there is no Init block, or an empty
// one. What is wrong with the block comes out of [Init.Select], since it
// depends on the configs chosen whether a problem is an error.
func ParseFor(target Target, metadata *document.Node) *Init {
	return ParseEach(metadata, func(*document.Node) Target { return target })
}

// ParseEach is [ParseFor] with a target for each config.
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
		// Paths start at the config.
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

// Sets returns the names of the configSets, or nil if they depend on unknown inputs.
func (in *Init) Sets() []string {
	if in.setsUnknown {
		return nil
	}
	return append([]string{}, in.setNames...)
}

// Select expands the named configSets into the configs to run, in order and
// with repeats. It also returns every problem in the metadata, in the order of
// the source; those in configs that were not selected are only warnings.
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
				fail("unknown-configset", fmt.Sprintf("there is no configSet %q%s", name, among(name, in.setNames)))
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

// downloads reports whether a run of the config needs the Authentication entries.
func (c *Config) downloads() bool {
	return slices.ContainsFunc(c.Sources, func(s Source) bool { return weburl.Is(s.Location.V) }) ||
		slices.ContainsFunc(c.Files, func(f File) bool { return f.Source.Set }) ||
		slices.ContainsFunc(c.Packages, Packages.downloads)
}

// among helps with a name that isn't one of names: by a suggestion, or else by listing them.
func among(name string, names []string) string {
	if len(names) == 0 || len(names) > 1000 {
		return ""
	}
	if len(names) > 20 {
		return display.DidYouMean(name, names)
	}
	return cmp.Or(display.DidYouMean(name, names), "; the choices are "+strings.Join(names, ", "))
}
