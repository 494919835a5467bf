package pyvalue

import (
	"iter"
	"slices"

	"example.com/cfn-bootstrap/initconfig/document"
)

// Strings iterates over the string values in or below n. It skips the keys of objects.
func Strings(n *document.Node) iter.Seq[*document.Node] {
	return func(yield func(*document.Node) bool) { eachString(n, yield) }
}

func eachString(n *document.Node, yield func(*document.Node) bool) (more bool) {
	if n == nil {
		return true
	}
	if n.Kind == document.String {
		return yield(n)
	}
	return !slices.ContainsFunc(n.Items, func(item *document.Node) bool { return !eachString(item, yield) }) &&
		!slices.ContainsFunc(n.Fields, func(f document.Field) bool { return !eachString(f.Value, yield) })
}

// Clone returns a deep copy of n, like Python's copy.deepcopy.
func Clone(n *document.Node) *document.Node {
	if n == nil {
		return nil
	}
	clone := *n
	clone.Items = slices.Clone(n.Items)
	clone.Fields = slices.Clone(n.Fields)
	for i, item := range n.Items {
		clone.Items[i] = Clone(item)
	}
	for i, f := range n.Fields {
		clone.Fields[i].Value = Clone(f.Value)
	}
	return &clone
}
