package mustache

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/initconfig/pyvalue"
	"example.com/cfn-bootstrap/internal/text/secretref"
)

// maxWork limits the bytes written plus the tags visited, because nested sections multiply the work.
const maxWork = 32 << 20

// Result is a rendered template.
type Result struct {
	Text string
	// Escaped lists the tags whose value was changed by HTML escaping, which the author rarely intends. It has only the
	// first such tag for each name.
	Escaped []Tag
}

// Tag is a tag's name, and its byte offsets in the template.
type Tag struct {
	Name       string
	Start, End int
}

// Render renders template with the variables in context. Secret references, in the template or in the context, are
// copied to the result unchanged. Render returns an error if the template is malformed or the result is too large.
func Render(template string, context *document.Node) (Result, error) {
	r := renderer{keepsReferences: true, expand: func(reference string) (string, error) { return reference, nil }}
	return r.run(template, context)
}

// RenderDownload is like [Render], for a downloaded template. A secret reference in the template is looked up like any
// other name, so a server can't ask for secrets. A reference in the context is replaced with what expand returns
// for it.
func RenderDownload(template string, context *document.Node, expand func(string) (string, error)) (Result, error) {
	r := renderer{expand: expand}
	return r.run(template, context)
}

func (r *renderer) run(template string, context *document.Node) (Result, error) {
	elements, err := parse(template)
	if err != nil {
		return Result{}, err
	}
	r.html = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", `"`, "&quot;")
	err = r.render(elements, []*document.Node{context})
	return Result{r.out.String(), r.escaped}, err
}

type renderer struct {
	// keepsReferences is true if a tag that is a secret reference is copied to the output, instead of being looked up.
	keepsReferences bool
	expand          func(reference string) (string, error)

	out     strings.Builder
	html    *strings.Replacer
	escaped []Tag
	visits  int
}

// render writes elements. The innermost scope is the last.
func (r *renderer) render(elements []*element, scopes []*document.Node) error {
	for _, e := range elements {
		r.visits += len(scopes)
		if r.visits+r.out.Len() > maxWork {
			return errors.New("the result is larger than the limit of 32 MiB, or its sections repeat too often")
		}
		switch e.kind {
		case literal:
			r.out.WriteString(e.text)
		case raw, escaped:
			if err := r.print(e, scopes); err != nil {
				return err
			}
		default:
			for _, scope := range sectionScopes(e, lookup(e.text, scopes)) {
				if err := r.render(e.body, append(scopes, scope)); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// sectionScopes returns one scope for each time that a section's body is to be rendered.
func sectionScopes(e *element, value *document.Node) []*document.Node {
	switch truthy := pyvalue.Truthy(value); {
	case e.kind == inverted && !truthy:
		return []*document.Node{{Kind: document.Bool, Text: "true"}}
	case e.kind == inverted || !truthy:
		return nil
	case value.Kind == document.List:
		return slices.DeleteFunc(slices.Clone(value.Items), func(n *document.Node) bool { return !pyvalue.Truthy(n) })
	default:
		return []*document.Node{value}
	}
}

func (r *renderer) print(e *element, scopes []*document.Node) (err error) {
	if r.keepsReferences && secretref.IsTag(e.text) {
		r.out.WriteString("{{" + e.text + "}}")
		return nil
	}
	value := lookup(e.text, scopes)
	if e.kind == escaped && e.text == "." && len(scopes) > 1 && value.Is(document.Bool) {
		value = scopes[len(scopes)-2] // inside a boolean section, {{.}} still means the enclosing item
	}
	if value == nil {
		return nil
	}
	for text, isReference := range secretref.Split(pyvalue.Str(value)) {
		if !isReference {
			text = r.escape(e, text)
		} else if text, err = r.expand(text); err != nil {
			return err
		}
		r.out.WriteString(text)
	}
	return nil
}

func (r *renderer) escape(e *element, text string) string {
	if e.kind != escaped || !strings.ContainsAny(text, `&<>"`) {
		return text
	}
	if !slices.ContainsFunc(r.escaped, func(t Tag) bool { return t.Name == e.text }) {
		r.escaped = append(r.escaped, Tag{e.text, e.start, e.end})
	}
	return r.html.Replace(text)
}

// lookup returns the value of a dotted name from the innermost scope in which the whole name resolves. It returns nil
// for a missing name, a null, or an empty list or object.
func lookup(name string, scopes []*document.Node) *document.Node {
	if name == "." {
		return scopes[len(scopes)-1]
	}
	for _, value := range slices.Backward(scopes) {
		for part := range strings.SplitSeq(name, ".") {
			value = child(value, part)
		}
		if value.IsScalar() || pyvalue.Truthy(value) {
			return value
		}
		if value != nil {
			break
		}
	}
	return nil
}

func child(n *document.Node, name string) *document.Node {
	if !n.Is(document.List) && !n.Is(document.String) {
		return n.Get(name)
	}
	i, err := strconv.Atoi(name)
	if err != nil {
		return nil
	}
	if n.Kind == document.List {
		item, _ := index(n.Items, i)
		return item
	}
	if r, ok := index([]rune(n.Text), i); ok {
		return &document.Node{Kind: document.String, Text: string(r)}
	}
	return nil
}

// index returns list[i], if i is in range. A negative i counts from the end, as in Python.
func index[T any](list []T, i int) (item T, ok bool) {
	if i < 0 {
		i += len(list)
	}
	if i < 0 || i >= len(list) {
		return item, false
	}
	return list[i], true
}
