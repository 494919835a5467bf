package lint

import (
	"slices"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/internal/format/template"
	"example.com/cfn-bootstrap/internal/format/userdata"
)

// boot is one resource in one scenario, with the scripts in its UserData and its Init block.
type boot struct {
	*template.Scenario
	*resource
	// userData is nil unless the UserData is written in this resource.
	userData *document.Node
	scripts  []*script
	// metadata caches the evaluated Metadata of resources, by logical id.
	metadata map[string]evaluated
}

// evaluated is a resource's Metadata in one scenario.
type evaluated struct {
	// computed is the Metadata as evaluated. served is the same with its numbers and booleans as strings.
	computed, served *document.Node
	// block is the Init block of served, or nil.
	block *initconfig.Init
	// Many calls may run the same config, so these cache each config's first secret reference, and the helpers that it
	// may install.
	secrets  map[*initconfig.Config]*document.Node
	installs map[*initconfig.Config]helperSet
}

func (l *linter) newEvaluated(computed *document.Node) evaluated {
	served := template.AsServed(computed)
	return evaluated{
		computed: computed, served: served, block: l.parse(served),
		secrets: map[*initconfig.Config]*document.Node{}, installs: map[*initconfig.Config]helperSet{},
	}
}

func (l *linter) metadataOf(b boot, id string) evaluated {
	return cached(b.metadata, id, func() evaluated { return l.newEvaluated(b.Eval(b.Resource(id).Get("Metadata"))) })
}

// cached returns known[key]. If the key is absent, it first computes the value and stores it.
func cached[K comparable, V any](known map[K]V, key K, compute func() V) V {
	value, found := known[key]
	if !found {
		value = compute()
		known[key] = value
	}
	return value
}

func (b boot) userDataScripts() []*script {
	return slices.DeleteFunc(slices.Clone(b.scripts), func(s *script) bool { return s.config != "" })
}

// isHidden reports whether part of UserData can't be seen in the template, or could not be followed.
func (b boot) isHidden() bool {
	return slices.ContainsFunc(userdata.Split(b.userData.Text), func(p userdata.Part) bool {
		return p.Kind == userdata.Other || startsWithUnknown(p.Text)
	}) || slices.ContainsFunc(b.userDataScripts(), func(s *script) bool {
		return s.target == initconfig.Linux && s.trace.Partial
	})
}

// applied is what one run of cfn-init applies: some configs from the Metadata of the resource id.
type applied struct {
	id string
	evaluated
	configs []*initconfig.Config
}

func (l *linter) writtenConfig(metadata *document.Node, c *initconfig.Config) *document.Node {
	return l.lookup.Get(metadata, initconfig.InitKey, c.Name)
}

// appliedBy returns what a call applies. The result is false if the call is not a cfn-init that applies this template's
// Metadata, or if its configs can't be determined.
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
