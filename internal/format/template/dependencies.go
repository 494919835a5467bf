package template

import (
	"slices"
	"strings"
)

// References returns the resources that a resource's Properties and Metadata refer to, in the default scenario.
func (t *Template) References(id string) []string {
	s := t.Default()
	s.Eval(t.Resource(id).Get("Properties"))
	s.Eval(t.Resource(id).Get("Metadata"))
	var ids []string
	seen := map[string]bool{}
	for _, name := range s.inputsUsed {
		if other, _, _ := strings.Cut(name, "."); t.Resource(other) != nil && !seen[other] {
			seen[other] = true
			ids = append(ids, other)
		}
	}
	return ids
}

// dependencies returns the resources that must be complete before the given resource is created.
func (t *Template) dependencies(id string) []string {
	if ids, known := t.index.dependenciesOf[id]; known {
		return ids
	}
	ids := t.References(id)
	if named := t.Resource(id).Get("DependsOn"); named != nil {
		ids = append(ids, named.Text)
		for _, item := range named.Items {
			ids = append(ids, item.Text)
		}
	}
	s := t.Default()
	ids = slices.DeleteFunc(ids, func(other string) bool {
		return t.Resource(other) == nil || !s.Creates(t.Resource(other))
	})
	t.index.dependenciesOf[id] = ids
	return ids
}

// DependencyPath returns a chain of dependencies from one resource to another, or nil if there is none. The chain
// leaves out from, and ends with to.
func (t *Template) DependencyPath(from, to string) []string {
	if from == to && !t.leadsToCycle(from) {
		return nil
	}
	visited := map[string]bool{}
	var search func(id string) []string
	search = func(id string) []string {
		for _, next := range t.dependencies(id) {
			if next == to {
				return []string{to}
			}
			if !visited[next] {
				visited[next] = true
				if rest := search(next); rest != nil {
					return append([]string{next}, rest...)
				}
			}
		}
		return nil
	}
	return search(from)
}

func (t *Template) leadsToCycle(id string) bool {
	if _, known := t.index.leadsToCycle[id]; !known {
		t.index.leadsToCycle[id] = true // if the recursion gets back to id, there is a cycle
		t.index.leadsToCycle[id] = slices.ContainsFunc(t.dependencies(id), t.leadsToCycle)
	}
	return t.index.leadsToCycle[id]
}
