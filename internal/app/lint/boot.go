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
	id       string
	metadata *document.Node
	block    *initconfig.Init
	configs  []*initconfig.Config
}

func (a applied) written(c *initconfig.Config) *document.Node {
	return a.metadata.Get(initconfig.InitKey).Get(c.Name)
}

// appliedBy returns what a call applies, if it is a cfn-init and that is known.
func (l *linter) appliedBy(b boot, c *call) (applied, bool) {
	id, _ := l.resourceOf(b, c)
	if !c.applies() || c.Untaken || !l.isOwnStack(c) {
		return applied{}, false
	}
	metadata := template.AsServed(b.Eval(b.Resource(id).Get("Metadata")))
	block := l.parse(metadata)
	if block == nil || c.configSets() == nil && len(block.Sets()) != 1 {
		return applied{}, false
	}
	return applied{id, metadata, block, configsOf(block, c.configSets())}, true
}
