package template

import (
	"slices"
	"sync"

	"example.com/cfn-bootstrap/initconfig/document"
)

// index caches frequent lookups, so that a question about one resource doesn't scan all the resources.
type index struct {
	Lookup
	open bool
	// names holds the parameters' names, followed by the resources' logical ids.
	names                 []string
	resourceIDs, withInit []string
	byType                map[string][]string
	// namedTemplates holds the first launch template with each name, by the name's canonical form.
	namedTemplates map[string]string
	dependenciesOf map[string][]string
	// leadsToCycle is true for a resource whose dependencies, direct or indirect, contain a cycle.
	leadsToCycle map[string]bool

	// These are worked out on first use.
	mentions                       func() map[string][]string
	hasLaunchRule, sharesStackName func() bool
	launchers, waiters, hooks      func() relation
}

// buildIndex builds t.index from Root. It must be called again when Root changes.
func (t *Template) buildIndex() {
	t.index = index{
		Lookup: Lookup{}, open: t.isOpen(), byType: map[string][]string{}, namedTemplates: map[string]string{},
		dependenciesOf: map[string][]string{}, leadsToCycle: map[string]bool{},
		mentions:        sync.OnceValue(t.findMentions),
		hasLaunchRule:   sync.OnceValue(t.findLaunchRule),
		sharesStackName: sync.OnceValue(t.findSharedStackName),
		launchers:       t.relate((*Scenario).launchSources),
		waiters:         t.relate((*Scenario).awaitedHandles),
		hooks:           t.relate((*Scenario).hookTargets),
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

// Lookup speeds up repeated searches of large objects by caching a map of their members. The objects must not change
// while the Lookup is in use.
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
