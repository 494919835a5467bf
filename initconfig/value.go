package initconfig

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/initconfig/pyvalue"
	"example.com/cfn-bootstrap/internal/text/display"
	"example.com/cfn-bootstrap/internal/text/secretref"
)

// value is a node that is being parsed. It carries the node's path, and the list that collects its diagnostics.
type value struct {
	*document.Node // nil if absent

	entry    Entry
	parent   *keyPath
	problems *[]Diagnostic
}

// keyPath is the chain of keys that leads to a value, linked from the last key to the first.
type keyPath struct {
	key    string
	parent *keyPath
}

func (v value) child(f document.Field) value {
	return value{f.Value, Entry{f.Key, f.Pos}, &keyPath{v.entry.Name, v.parent}, v.problems}
}

func (v value) get(key string) value {
	for _, f := range v.Members() {
		if f.Key == key {
			return v.child(f)
		}
	}
	return value{entry: Entry{key, v.entry.Pos}, problems: v.problems}
}

func (p keyPath) String() string {
	if p.parent == nil {
		return p.key
	}
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-:"
	if p.key == "" || strings.Trim(p.key, plain) != "" {
		return fmt.Sprintf("%s[%q]", p.parent, p.key)
	}
	return strings.TrimPrefix(p.parent.String()+"."+p.key, ".")
}

func (v value) report(severity Severity, code string, pos document.Pos, format string, args ...any) {
	path := keyPath{v.entry.Name, v.parent}.String()
	*v.problems = append(*v.problems, Diagnostic{severity, code, pos, path, fmt.Sprintf(format, args...)})
}

// fail records an error about the value, and warn records a warning. Both do nothing if the value is unknown.
func (v value) fail(format string, args ...any) {
	if !v.unknown() {
		v.report(Error, "bad-value", v.Pos, format, args...)
	}
}

func (v value) warn(format string, args ...any) {
	if !v.unknown() {
		v.report(Warning, "doubtful-value", v.Pos, format, args...)
	}
}

func (v value) absent() bool  { return v.Node == nil || v.Kind == document.Null }
func (v value) unknown() bool { return v.Node != nil && len(v.Unknown) > 0 }
func (v value) empty() bool   { return !pyvalue.Truthy(v.Node) }

// isObject reports whether v is an object or an empty value of any kind. If it is neither, isObject records an error.
func (v value) isObject() bool {
	if v.empty() || v.Kind == document.Object {
		return true
	}
	v.fail("must be an object, not %s", v.Kind)
	return false
}

// entries returns an object's members in the order written.
func (v value) entries() []value {
	if !v.isObject() {
		return nil
	}
	children := make([]value, 0, len(v.Members()))
	for _, f := range v.Members() {
		if f.Key == "Fn::Transform" {
			continue // what a macro adds can't be known here
		}
		child := v.child(f)
		child.refuseSecretInKey()
		children = append(children, child)
	}
	return children
}

func (v value) sortedEntries() []value {
	children := v.entries()
	slices.SortFunc(children, func(a, b value) int { return strings.Compare(a.entry.Name, b.entry.Name) })
	return children
}

// record is like [value.isObject], for an object with a fixed set of keys. It warns about keys that are not in known.
func (v value) record(known ...string) bool {
	for _, f := range v.Members() {
		if !slices.Contains(known, f.Key) {
			v.child(f).unknownKey("key", known)
		}
	}
	return v.isObject()
}

func (v value) unknownKey(what string, known []string) {
	hint := display.DidYouMean(v.entry.Name, known)
	switch name := v.entry.Name; {
	case name == "Fn::Transform":
		return
	case name == "dnf" && slices.Contains(known, "yum"):
		hint = `; did you mean "yum"? It drives dnf too`
	case name == "Ref" || strings.HasPrefix(name, "Fn::"):
		hint = "; only a template can hold intrinsic functions"
	}
	v.report(Warning, "unknown-key", v.entry.Pos, "unknown %s, ignored%s", what, hint)
}

// items returns a list's items, or any other value as a list of one.
func (v value) items() []value {
	if !v.Is(document.List) {
		return []value{v}
	}
	items := make([]value, len(v.Items))
	for i, item := range v.Items {
		items[i] = v
		items[i].Node = item
	}
	return items
}

// anyText reads a scalar, which may be empty. A secret reference in it is an error.
func (v value) anyText() Value[string] {
	if v.IsScalar() && secretref.In(v.Text) {
		v.report(Error, codeMisplacedSecret, v.Pos, misplacedSecret)
		return Value[string]{}
	}
	return v.scalar()
}

func (v value) scalar() Value[string] {
	switch {
	case v.absent():
	case !v.IsScalar():
		v.fail("must be text, not %s", v.Kind)
	case strings.ContainsRune(v.Text, 0):
		v.fail("must not hold a NUL character")
	default:
		return valueAt(v.Text, v.Pos)
	}
	return Value[string]{}
}

// text is like [value.anyText], but treats an empty value as absent.
func (v value) text() Value[string] {
	if v.empty() && !v.Is(document.Number) && !v.Is(document.Bool) {
		return Value[string]{}
	}
	return v.anyText()
}

// texts reads a scalar or a list of them, and drops the empty ones.
func (v value) texts() []Value[string] {
	var list []Value[string]
	for _, item := range v.items() {
		if text := item.text(); text.Set {
			list = append(list, text)
		}
	}
	return list
}

func (v value) boolean() Value[bool] {
	if v.Node == nil {
		return Value[bool]{}
	}
	word := strings.ToLower(strings.TrimSpace(v.Text))
	isOne := v.Kind == document.Number && pyvalue.Str(v.Node) == "1.0"
	if isOne || slices.Contains([]string{"true", "yes", "y", "1"}, word) {
		return valueAt(true, v.Pos)
	}
	if !v.empty() && (!v.IsScalar() || !slices.Contains([]string{"false", "no", "n", "0", "off", ""}, word)) {
		v.warn("this counts as false; write true or false")
	}
	return valueAt(false, v.Pos)
}

func (v value) id() Value[uint32] {
	text := v.text()
	if !text.Set {
		return Value[uint32]{}
	}
	id, err := strconv.ParseUint(strings.TrimSpace(text.V), 10, 32)
	if err != nil {
		v.fail("must be a whole number, not %q", text.V)
		return Value[uint32]{}
	}
	return valueAt(uint32(id), v.Pos)
}

// checkName records an error if v's key can't be passed to a tool as an argument, or would be read as an option.
func (v value) checkName() {
	switch name := v.entry.Name; {
	case name == "" || strings.ContainsAny(name, "\x00\n"):
		v.report(Error, "bad-name", v.entry.Pos, "a name must be one line of text, and not empty")
	case name[0] == '-':
		v.report(Error, "bad-name", v.entry.Pos, `a name must not start with "-"`)
	}
}

// isResolved reports whether n is free of unknown values and YAML tags. It lets requireKnown skip most values without
// building their paths.
func isResolved(n *document.Node) bool {
	return n == nil || len(n.Unknown) == 0 && n.Tag == "" &&
		!slices.ContainsFunc(n.Items, func(item *document.Node) bool { return !isResolved(item) }) &&
		!slices.ContainsFunc(n.Fields, func(f document.Field) bool { return !isResolved(f.Value) })
}

// requireKnown records an error for each unknown value and each YAML tag in or below v.
func (v value) requireKnown() {
	switch {
	case isResolved(v.Node):
	case v.unknown():
		for _, name := range v.Unknown {
			v.report(Error, CodeUnresolved, v.Pos, "the value of %s is not known", name)
		}
	case v.Tag != "":
		v.report(Error, "bad-value", v.Pos, "only a template can hold %s", v.Tag)
	case v.Kind == document.List:
		for _, item := range v.items() {
			item.requireKnown()
		}
	default:
		for _, f := range v.Fields {
			v.child(f).requireKnown()
		}
	}
}
