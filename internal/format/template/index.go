package template

import (
	"slices"
	"sync"

	"example.com/cfn-bootstrap/initconfig/document"
)

// index holds what is asked of a template again and again, so that no question about one resource reads them all.
type index struct {
	Lookup
	open bool
	// names holds those of the parameters, and then those of the resources.
	names                 []string
	resourceIDs, withInit []string
	byType                map[string][]string
	// namedTemplates holds the first launch template with each name, by the name's canonical form.
	namedTemplates map[string]string
	dependenciesOf map[string][]string
	// leadsToCycle tells for a resource whether its dependencies, or theirs, go round in a circle.
	leadsToCycle map[string]bool

	// These are worked out on first use.
	mentions                        func() map[string][]string
	hasLaunchRule, nestsWithOwnName func() bool
	launchers, waiters, hooks       func() relation
}

// buildIndex must be called again when Root changes.
func (t *Template) buildIndex() {
	t.index = index{
		Lookup: Lookup{}, open: t.isOpen(), byType: map[string][]string{}, namedTemplates: map[string]string{},
		dependenciesOf: map[string][]string{}, leadsToCycle: map[string]bool{},
		mentions:         sync.OnceValue(t.findMentions),
		hasLaunchRule:    sync.OnceValue(t.findLaunchRule),
		nestsWithOwnName: sync.OnceValue(t.findNestWithOwnName),
		launchers:        t.relate((*Scenario).launchSources),
		waiters:          t.relate((*Scenario).awaitedHandles),
		hooks:            t.relate((*Scenario).hookTargets),
	}
	t.index.resourceIDs = keys(t.Root.Get("Resources"))
	t.index.names = append(keys(t.Root.Get("Parameters")), t.index.resourceIDs...)
	for _, f := range t.Resources() {
		t.index.byType[t.TypeOf(f.Key)] = append(t.index.byType[t.TypeOf(f.Key)], f.Key)
		if t.hasInit(f.Key) {
			t.index.withInit = append(t.index.withInit, f.Key)
		}
	}
	for _, f := range slices.Backward(t.Resources()) {
		if name := f.Value.Get("Properties").Get("LaunchTemplateName"); name != nil {
			t.index.namedTemplates[canonical(name)] = f.Key
		}
	}
}

// Lookup finds the members of objects that are searched many times, and that don't change meanwhile.
type Lookup map[*document.Node]map[string]*document.Node

// Get returns the value that the keys lead to from n, or nil.
func (l Lookup) Get(n *document.Node, keys ...string) *document.Node {
	const few = 16 // searching these is quicker than a map
	for _, key := range keys {
		if len(n.Members()) <= few {
			n = n.Get(key)
			continue
		}
		if l[n] == nil {
			members := make(map[string]*document.Node, len(n.Fields))
			for _, f := range slices.Backward(n.Fields) {
				members[f.Key] = f.Value
			}
			l[n] = members
		}
		n = l[n][key]
	}
	return n
}
