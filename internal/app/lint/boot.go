package lint

import (
	"slices"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/internal/format/template"
	"example.com/cfn-bootstrap/internal/format/userdata"
)

// boot is a resource in one scenario, with the scripts of its UserData and of its Init block.
type boot struct {
	*template.Scenario
	*resource
	// userData is nil unless the resource has its own.
	userData *document.Node
	scripts  []*script
	// metadata holds that of each resource which the boot has needed so far.
	metadata map[string]evaluated
}

// evaluated is a resource's Metadata in one scenario.
type evaluated struct {
	computed, served *document.Node
	// block is the Init block of served, or nil.
	block *initconfig.Init
	// Many calls may run one config, so what has been found in each is kept.
	secrets  map[*initconfig.Config]*document.Node
	installs map[*initconfig.Config]helperSet
}

func (l *linter) evaluated(computed *document.Node) evaluated {
	served := template.AsServed(computed)
	return evaluated{
		computed: computed, served: served, block: l.parse(served),
		secrets: map[*initconfig.Config]*document.Node{}, installs: map[*initconfig.Config]helperSet{},
	}
}

func (l *linter) metadataOf(b boot, id string) evaluated {
	return remember(b.metadata, id, func() evaluated { return l.evaluated(b.Eval(b.Resource(id).Get("Metadata"))) })
}

// remember returns the value at a key, which it works out and stores if there is none yet.
func remember[K comparable, V any](known map[K]V, key K, workOut func() V) V {
	value, found := known[key]
	if !found {
		value = workOut()
		known[key] = value
	}
	return value
}

func (b boot) userDataScripts() []*script {
	return slices.DeleteFunc(slices.Clone(b.scripts), func(s *script) bool { return s.config != "" })
}

// isHidden reports whether part of UserData is not in sight, or could not be followed.
func (b boot) isHidden() bool {
	return slices.ContainsFunc(userdata.Split(b.userData.Text), func(p userdata.Part) bool {
		return p.Kind == userdata.Other || isComputedLater(p.Text)
	}) || slices.ContainsFunc(b.userDataScripts(), func(s *script) bool {
		return s.target == initconfig.Linux && s.trace.Partial
	})
}

// applied is what one run of cfn-init applies.
type applied struct {
	id string
	evaluated
	configs []*initconfig.Config
}

func (l *linter) writtenConfig(metadata *document.Node, c *initconfig.Config) *document.Node {
	return l.lookup.Get(metadata, initconfig.InitKey, c.Name)
}

// appliedBy returns what a call applies, if it is a cfn-init and that is known.
func (l *linter) appliedBy(b boot, c *call) (applied, bool) {
	id, _ := l.resourceOf(b, c)
	if !c.applies() || c.Untaken || !l.isOwnStack(c) {
		return applied{}, false
	}
	metadata := l.metadataOf(b, id)
	block := metadata.block
	if block == nil || c.configSets() == nil && len(block.Sets()) != 1 {
		return applied{}, false
	}
	return applied{id, metadata, configsOf(block, c.configSets())}, true
}
