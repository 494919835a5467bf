package initconfig

import (
	"slices"
	"strings"

	"example.com/cfn-bootstrap/initconfig/document"
)

const (
	maxConfigs  = 10_000
	maxSetDepth = 100
)

// configSet is one entry of "configSets". Nested sets are kept as references, and expanded only when selected.
type configSet struct {
	written value
	members []setMember
	// size is the number of configs after expansion, capped at maxConfigs+1.
	size     int
	resolved bool
}

// setMember is either a config or a nested, non-empty configSet.
type setMember struct {
	config *Config
	set    *configSet
}

func (s *configSet) add(m setMember, size int) {
	if size > 0 {
		s.members = append(s.members, m)
		s.size = min(s.size+size, maxConfigs+1)
	}
}

func (s *configSet) appendTo(configs []*Config) []*Config {
	for _, m := range s.members {
		if m.set != nil {
			configs = m.set.appendTo(configs)
		} else {
			configs = append(configs, m.config)
		}
	}
	return configs
}

func (in *Init) parseSets(block value) {
	if macro := block.get("Fn::Transform"); macro.Node != nil {
		in.setsUnknown = true
		macro.requireKnown()
	}
	sets := block.get("configSets")
	if sets.absent() {
		in.implyDefaultSet(block)
		return
	}
	sets.requireKnown()
	in.setsUnknown = in.setsUnknown || sets.unknown() || sets.Get("Fn::Transform") != nil
	for _, v := range sets.entries() {
		in.sets[v.entry.Name] = &configSet{written: v}
		in.setNames = append(in.setNames, v.entry.Name)
	}
	for _, name := range in.setNames {
		in.resolve([]string{name})
	}
}

func (in *Init) implyDefaultSet(block value) {
	set := &configSet{}
	in.sets["default"] = set
	in.setNames = []string{"default"}
	if c := in.configs["config"]; c != nil {
		set.add(setMember{config: c}, 1)
	} else if len(in.Configs) > 0 && !in.setsUnknown {
		block.report(Warning, "nothing-to-run", in.pos,
			`nothing will run: without configSets, only the config named "config" runs, and the configs here are %s`,
			strings.Join(in.configNames(), ", "))
	}
}

func (in *Init) configNames() []string {
	names := make([]string, len(in.Configs))
	for i, c := range in.Configs {
		names[i] = c.Name
	}
	return names
}

// resolve fills in the members of the configSet named last in trail, and returns it. trail is the chain of references
// that led to the set, and is used to detect cycles.
func (in *Init) resolve(trail []string) *configSet {
	set := in.sets[trail[len(trail)-1]]
	if !set.resolved {
		in.addMembers(set, set.written, trail)
		set.resolved = true
	}
	return set
}

func (in *Init) addMembers(set *configSet, v value, trail []string) {
	switch {
	case v.absent(), v.unknown():
	case v.Kind == document.List:
		for _, item := range v.items() {
			in.addMembers(set, item, trail)
		}
	case v.IsScalar():
		if c := in.configs[v.Text]; c != nil {
			set.add(setMember{config: c}, 1)
		} else if in.sets[v.Text] != nil {
			v.report(Error, "unknown-config", v.Pos,
				`%q is a configSet, not a config; write {"ConfigSet": %[1]q}`, v.Text)
		} else if !in.setsUnknown {
			v.report(Error, "unknown-config", v.Pos, "there is no config %q%s",
				v.Text, nameHint(v.Text, in.configNames()))
		}
	case v.Get("ConfigSet").IsScalar():
		in.addReference(set, v.get("ConfigSet"), trail)
	default:
		v.fail(`must be a config's name, {"ConfigSet": name}, or a list of these`)
	}
}

func (in *Init) addReference(set *configSet, v value, trail []string) {
	switch name := v.Text; {
	case v.unknown(), in.sets[name] == nil && in.setsUnknown:
	case in.sets[name] == nil:
		v.report(Error, "unknown-configset", v.Pos, "there is no configSet %q%s", name, nameHint(name, in.setNames))
	case slices.Contains(trail, name):
		v.report(Error, "cycle", v.Pos, "configSets refer to each other in a circle: %s -> %s",
			strings.Join(trail[slices.Index(trail, name):], " -> "), name)
	case len(trail) >= maxSetDepth:
		v.report(Error, "limit", v.Pos, "configSets nest deeper than the limit of %d levels", maxSetDepth)
	default:
		inner := in.resolve(append(trail, name))
		set.add(setMember{set: inner}, inner.size)
	}
}
