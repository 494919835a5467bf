package stack

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/internal/format/template"
)

// maxNesting limits how deep stacks nest, in case a template nests itself.
const maxNesting = 8

// level is the top stack or one nested stack, before it is deployed.
type level struct {
	Source
	Inputs
	// given has only the values that the user has supplied. Values may have made-up ones too.
	given template.Inputs
	depth int
	// isParent is true if the instance is in a stack nested below this one.
	isParent bool
}

// key returns the id by which the stand-in knows a resource: STACK/ID in a parent, and the logical id otherwise.
func (l level) key(id string) string {
	if l.isParent {
		return l.Name + "/" + id
	}
	return id
}

// asGiven returns the template with nothing made up.
func (l level) asGiven() (*template.Template, error) { return template.New(l.Root, l.given) }

// nesting is a nested stack, with the template of the parent that creates it.
type nesting struct {
	parent *template.Template
	child  level
	// madeUp names the made-up values that the parent passes to the nested stack.
	madeUp []string
}

// nest works out the template and the parameters of a nested stack.
func (l level) nest(id string) (nesting, error) {
	l.isParent = true
	given, err := l.asGiven()
	if err != nil {
		return nesting{}, err
	}
	if given.TypeOf(id) != template.StackType || !given.Default().Creates(given.Resource(id)) {
		return nesting{}, fmt.Errorf("%s creates no nested stack %q", l.Path, id)
	}
	if l.depth >= maxNesting {
		return nesting{}, fmt.Errorf("%s: stacks nest deeper than the limit of %d levels", l.Path, maxNesting)
	}
	parent, err := l.withValues(func(t *template.Template) []*document.Node {
		return []*document.Node{t.Default().Property(id, "Parameters"), t.Default().Property(id, "TemplateURL")}
	})
	if err != nil {
		return nesting{}, err
	}
	scenario := parent.Default()
	source, err := l.Open(text(scenario.Property(id, "TemplateURL")), l.Path)
	if err != nil {
		return nesting{}, fmt.Errorf("the nested stack %s: %w", id, err)
	}
	child := level{Source: source, Inputs: l.Inputs, depth: l.depth + 1}
	child.Name = l.Name + "-" + id
	child.Values = l.unusedValues(given)
	child.given = child.forTemplate(maps.Clone(child.Values))
	for _, f := range scenario.Property(id, "Parameters").Members() {
		child.Values[f.Key] = text(f.Value)
	}
	parameters := given.Default().Property(id, "Parameters")
	for _, f := range parameters.Members() {
		child.setGiven(f.Key, f.Value, given)
	}
	err = errors.Join(fatalProblems(scenario.Problems), child.checkParameters(id, given.Resource(id).Pos, parameters))
	return nesting{parent, child, template.UnknownsIn(parameters)}, err
}

// checkParameters returns an error if a parent passes a parameter that its nested stack doesn't declare, or omits one
// that has no default. pos is the position of the nested stack's resource in the parent.
func (l level) checkParameters(id string, pos document.Pos, given *document.Node) (err error) {
	declared := l.Root.Get("Parameters")
	for _, f := range given.Members() {
		if declared.Get(f.Key) == nil {
			err = errors.Join(err, fmt.Errorf("%s: the template of %s has no parameter %s", f.Pos, id, f.Key))
		}
	}
	for _, f := range declared.Members() {
		if f.Value.Get("Default") == nil && given.Get(f.Key) == nil {
			err = errors.Join(err, fmt.Errorf("%s: %s needs the parameter %s, which has no default", pos, id, f.Key))
		}
	}
	return err
}

// unusedValues returns the user's values that name nothing in this stack, and so may be for a nested stack.
func (l level) unusedValues(t *template.Template) map[string]string {
	values := map[string]string{}
	for name, value := range l.given.Values {
		id, _, _ := strings.Cut(name, ".")
		if l.Root.Get("Parameters").Get(name) == nil && t.Resource(id) == nil {
			values[name] = value
		}
	}
	return values
}

// setGiven records in l.given the value that the parent passes for a parameter, or that the value is unknown.
func (l *level) setGiven(name string, value *document.Node, parent *template.Template) {
	from, _ := template.UnknownName(value.Text)
	parameter := parent.Root.Get("Parameters").Get(from)
	switch {
	case len(value.Unknown) == 0:
		l.given.Values[name] = value.Text
	case template.IsInSSM(parameter) && parameter.Get("Default") != nil: // the default may name a stock image
		l.given.Values[name] = "{{resolve:ssm:" + parameter.Get("Default").Text + "}}"
	default:
		delete(l.given.Values, name)
		l.given.Unknown = append(l.given.Unknown, name)
	}
}

// choose returns the path to the resource that is to boot, such as STACK/RESOURCE. others are the boots in nested
// stacks that it didn't choose.
func (l level) choose() (path string, others []string, err error) {
	t, err := l.asGiven()
	if err != nil || strings.Contains(l.Resource, "/") || t.Resource(l.Resource) != nil {
		return l.Resource, nil, err
	}
	nested, unread := l.nestedBoots(t)
	own, ownErr := t.ChooseBoot(l.Resource)
	if ownErr == nil {
		if unread != nil {
			nested = append(nested, "any in a nested stack that could not be read")
		}
		return own, nested, nil
	}
	if l.Resource != "" {
		nested = slices.DeleteFunc(nested, func(path string) bool { return !strings.HasSuffix(path, "/"+l.Resource) })
	} else {
		nested = append(t.Boots(), nested...)
	}
	switch len(nested) {
	case 0:
		return "", nil, errors.Join(ownErr, unread)
	case 1:
		return nested[0], nil, nil
	}
	return "", nil, errors.New("choose a resource with -r: " + strings.Join(nested, ", "))
}

// nestedBoots returns the boots in the stacks nested below l, each as STACK/RESOURCE. unread joins the errors of the
// nested stacks that could not be read.
func (l level) nestedBoots(t *template.Template) (paths []string, unread error) {
	for _, id := range t.Default().OfType(template.StackType) {
		n, err := l.nest(id)
		var inner *template.Template
		if err == nil {
			inner, err = n.child.asGiven()
		}
		if err != nil {
			unread = errors.Join(unread, err)
			continue
		}
		deeper, err := n.child.nestedBoots(inner)
		unread = errors.Join(unread, err)
		for _, path := range append(inner.Boots(), deeper...) {
			paths = append(paths, id+"/"+path)
		}
	}
	return paths, unread
}
