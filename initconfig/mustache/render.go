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

// maxWork bounds the bytes written plus the tags visited, since nested sections multiply.
const maxWork = 32 << 20

// Result is a rendered template.
type Result struct {
	Text string
	// Escaped holds, for each name, the first tag whose value HTML escaping changed, which is rarely meant.
	Escaped []Tag
}

// Tag is a tag, and its offsets in the template.
type Tag struct {
	Name       string
	Start, End int
}

// Render fills template from context. A reference to a secret, in either, comes out as it went in.
func Render(template string, context *document.Node) (Result, error) {
	r := renderer{keepsTags: true, expand: func(reference string) (string, error) { return reference, nil }}
	return r.run(template, context)
}

// RenderDownload is [Render] for a template that can't refer to secrets. expand gives the value of one in the context.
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
	// keepsTags tells that a tag may be a reference to a secret.
	keepsTags bool
	expand    func(reference string) (string, error)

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
			return errors.New("the result is larger than the limit of 32 MiB")
		}
		switch e.kind {
		case literal:
			r.out.WriteString(e.text)
		case raw, escaped:
			if err := r.print(e, scopes); err != nil {
				return err
			}
		default:
			for _, scope := range passes(e, lookup(e.text, scopes)) {
				if err := r.render(e.body, append(scopes, scope)); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// passes returns the scope for each time that a section's body is rendered.
func passes(e *element, value *document.Node) []*document.Node {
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
	if r.keepsTags && secretref.IsTag(e.text) {
		r.out.WriteString("{{" + e.text + "}}")
		return nil
	}
	value := lookup(e.text, scopes)
	if e.kind == escaped && e.text == "." && len(scopes) > 1 && value.Is(document.Bool) {
		value = scopes[len(scopes)-2] // inside a condition, the dot is still the item around it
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

// lookup finds a name in the innermost scope that has all of it. Null and empty values come back as nil.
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

// index counts negative indexes from the end, as Python does.
func index[T any](list []T, i int) (item T, ok bool) {
	if i < 0 {
		i += len(list)
	}
	if i < 0 || i >= len(list) {
		return item, false
	}
	return list[i], true
}
