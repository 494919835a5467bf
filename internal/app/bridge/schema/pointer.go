package schema

import (
	"slices"
	"strings"

	"example.com/cfn-bootstrap/initconfig/document"
)

func segments(pointer string) []string {
	return strings.Split(strings.TrimPrefix(pointer, "/properties/"), "/")
}

// At returns the value at a pointer such as /properties/Name, or nil if it is absent or null.
func At(model *document.Node, pointer string) *document.Node {
	for _, name := range segments(pointer) {
		model = model.Get(name)
	}
	if model.Is(document.Null) {
		return nil
	}
	return model
}

// All returns the values at a pointer, in which * is every item of a list.
func All(model *document.Node, pointer string) []*document.Node {
	return find(model, segments(pointer))
}

func find(n *document.Node, path []string) []*document.Node {
	switch {
	case n == nil:
		return nil
	case len(path) == 0:
		return []*document.Node{n}
	case path[0] != "*":
		return find(n.Get(path[0]), path[1:])
	}
	var found []*document.Node
	for _, item := range n.Items {
		found = append(found, find(item, path[1:])...)
	}
	return found
}

// Remove deletes the properties that [All] would return, and reports whether there were any.
func Remove(model *document.Node, pointer string) bool {
	path := segments(pointer)
	name := path[len(path)-1]
	removed := false
	for _, parent := range find(model, path[:len(path)-1]) {
		removed = removed || parent.Get(name) != nil
		parent.Fields = slices.DeleteFunc(parent.Fields, func(f document.Field) bool { return f.Key == name })
	}
	return removed
}
