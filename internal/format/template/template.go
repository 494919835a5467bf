// Package template reads a CloudFormation template, and works out offline what the service would make of it.
package template

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/internal/text/awsname"
	"example.com/cfn-bootstrap/internal/text/display"
)

// Inputs are what is known besides the template.
type Inputs struct {
	// Values holds parameters, pseudo parameters, resource references, imports and attributes (Db.Endpoint.Port).
	Values        map[string]string
	Region, Stack string
	// Unknown names the parameters that are set, but to nobody knows what, so that their defaults don't count.
	Unknown []string
}

// Template is a template with its inputs.
type Template struct {
	// Root is the document, with each Fn::ForEach expanded if its list is known.
	Root    *document.Node
	values  map[string]string
	unknown []string
	index   index
	// written is the document as it was, before its loops were expanded.
	written *document.Node
	// looped holds the pieces of the texts that loops have filled in.
	looped       map[textID][]piece
	loopProblems []initconfig.Diagnostic
}

// New returns the template in a document.
func New(root *document.Node, in Inputs) (*Template, error) {
	if !root.Get("Resources").Is(document.Object) {
		message := "this is not a template: it has no Resources"
		if root.Get(initconfig.InitKey) != nil {
			message += "; it is a file of Metadata, which cfn-init takes without --template"
		}
		return nil, &document.Error{Pos: root.Pos, Message: message}
	}
	t := &Template{Root: root, written: root, unknown: in.Unknown, values: map[string]string{}}
	if arn := strings.Split(in.Stack, ":"); len(arn) > 5 && arn[0] == "arn" {
		t.values["AWS::AccountId"] = arn[4]
		if in.Region == "" {
			in.Region = arn[3]
		}
	}
	if in.Stack != "" { // a name does wherever the helpers take a stack's id
		t.values["AWS::StackName"] = awsname.StackName(in.Stack)
		t.values["AWS::StackId"] = in.Stack
	}
	if in.Region != "" {
		t.values["AWS::Region"] = in.Region
		t.values["AWS::Partition"] = awsname.Name(in.Region)
		t.values["AWS::URLSuffix"] = awsname.Domain(in.Region)
	}
	maps.Copy(t.values, in.Values)
	t.buildIndex()
	if err := t.expandLoops(); err != nil {
		return nil, err
	}
	t.buildIndex()
	return t, nil
}

// Value returns the input that has been supplied under a name, or nothing.
func (t *Template) Value(name string) string { return t.values[name] }

// Resources returns the resources as they are written.
func (t *Template) Resources() []document.Field { return t.Root.Get("Resources").Fields }

// Resource returns a resource as it is written, or nil.
func (t *Template) Resource(id string) *document.Node { return t.index.Get(t.Root, "Resources", id) }

// Parameter returns a parameter as it is written, or nil.
func (t *Template) Parameter(name string) *document.Node {
	return t.index.Get(t.Root, "Parameters", name)
}

// FromLoop reports whether a Fn::ForEach has made a resource.
func (t *Template) FromLoop(id string) bool {
	return t.Resource(id) != nil && t.index.Get(t.written, "Resources", id) == nil
}

// Open reports whether macros, or loops over unknown lists, may add resources that aren't written.
func (t *Template) Open() bool { return t.index.open }

func (t *Template) isOpen() bool {
	if slices.ContainsFunc(t.Resources(), func(f document.Field) bool { return strings.HasPrefix(f.Key, "Fn::") }) {
		return true
	}
	transform := t.Root.Get("Transform")
	return transform != nil && (transform.Text != "AWS::LanguageExtensions" &&
		(len(transform.Items) != 1 || transform.Items[0].Text != "AWS::LanguageExtensions"))
}

// Hint suggests a resource in place of one that doesn't exist.
func (t *Template) Hint(id string) string {
	if hint := display.DidYouMean(id, t.index.resourceIDs); hint != "" {
		return hint
	}
	if ids := t.index.withInit; len(ids) > 0 {
		return "; an Init block is in " + strings.Join(ids, ", ")
	}
	return ""
}

// IsOwnStack reports whether text, a computed value, names the template's own stack.
func (t *Template) IsOwnStack(text string) bool {
	return slices.ContainsFunc([]string{"AWS::StackName", "AWS::StackId"}, func(name string) bool {
		return text == Placeholder(name) || text != "" && text == t.values[name]
	})
}

func (t *Template) hasInit(id string) bool {
	return t.Resource(id).Get("Metadata").Get(initconfig.InitKey) != nil
}

// Choose returns id if the template has that resource, or with no id its only resource with an Init block.
func (t *Template) Choose(id string) (string, error) {
	switch ids := t.index.withInit; {
	case id != "" && t.Resource(id) == nil:
		return "", fmt.Errorf("%s has no resource %q%s", t.Root.Pos.File, id, t.Hint(id))
	case id != "":
		return id, nil
	case len(ids) == 0:
		return "", fmt.Errorf("no resource in %s has %s", t.Root.Pos.File, initconfig.InitKey)
	default:
		return only(ids)
	}
}

// ChooseBoot is [Template.Choose], but without an id it takes the only one of [Template.Boots].
func (t *Template) ChooseBoot(id string) (string, error) {
	if id != "" {
		return t.Choose(id)
	}
	ids := t.Boots()
	if len(ids) == 0 {
		return "", fmt.Errorf("no resource in %s has UserData or %s", t.Root.Pos.File, initconfig.InitKey)
	}
	return only(ids)
}

// Boots returns the resources with an Init block, or else those with UserData.
// It leaves out those that the stack doesn't create, unless that is all of them.
func (t *Template) Boots() []string {
	ids := slices.Clone(t.index.withInit)
	if len(ids) == 0 {
		for _, f := range t.Resources() {
			if launchData(f.Value).Get("UserData") != nil {
				ids = append(ids, f.Key)
			}
		}
	}
	if created := t.Default().created(slices.Clone(ids)); len(created) > 0 {
		return created
	}
	return ids
}

func only(ids []string) (string, error) {
	if len(ids) > 1 {
		return "", errors.New("choose a resource with -r: " + strings.Join(ids, ", "))
	}
	return ids[0], nil
}

// Metadata returns a resource's Metadata as the service would serve it, or nil. What depends
// on missing inputs is marked Unknown, and so is what can't be computed for a fault in the template.
func (t *Template) Metadata(id string) (*document.Node, []initconfig.Diagnostic) {
	s := t.Default()
	metadata := AsServed(s.Eval(t.Resource(id).Get("Metadata")))
	return metadata, append(t.Diagnostics(), s.Problems...)
}

// Diagnostics returns the problems of the template as a whole: its loops',
// and inputs that are close to a parameter's name, but aren't one.
func (t *Template) Diagnostics() []initconfig.Diagnostic {
	problems := slices.Clone(t.loopProblems)
	known := t.index.names
	for _, name := range slices.Sorted(maps.Keys(t.values)) {
		hint := display.DidYouMean(name, known)
		if hint != "" && !slices.Contains(known, name) && !strings.ContainsAny(name, ".:") {
			problems = append(problems, initconfig.Diagnostic{
				Severity: initconfig.Warning, Code: "unknown-parameter", Pos: t.Root.Pos,
				Message: fmt.Sprintf("the template has no parameter %q%s", name, hint),
			})
		}
	}
	return problems
}

func keys(n *document.Node) []string {
	var names []string
	for _, f := range n.Members() {
		names = append(names, f.Key)
	}
	return names
}

// AsServed returns a computed value with its numbers and booleans as text, which is how the service serves them.
func AsServed(n *document.Node) *document.Node {
	if n == nil {
		return nil
	}
	served := *n
	if n.IsScalar() {
		served.Kind = document.String
	}
	served.Items = slices.Clone(n.Items)
	served.Fields = slices.Clone(n.Fields)
	for i, item := range n.Items {
		served.Items[i] = AsServed(item)
	}
	for i, f := range n.Fields {
		served.Fields[i].Value = AsServed(f.Value)
	}
	return &served
}
