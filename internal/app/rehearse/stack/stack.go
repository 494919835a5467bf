// Package stack works out what CloudFormation would make of a template for one instance.
package stack

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/initconfig/pyvalue"
	"example.com/cfn-bootstrap/internal/fakeaws"
	"example.com/cfn-bootstrap/internal/format/template"
	"example.com/cfn-bootstrap/internal/format/userdata"
)

// Source is a template's file.
type Source struct {
	Path string
	Root *document.Node
	Data []byte
}

// Inputs are what is known besides the template.
type Inputs struct {
	Name, Region string
	// Resource is the one to boot, if the template leaves a choice. In a nested stack, it may be STACK/RESOURCE.
	Resource string
	Values   map[string]string
	// Open reads the template at a nested stack's TemplateURL, which is written in the file at from.
	Open func(url, from string) (Source, error)
}

// Stack is a template that has been deployed.
type Stack struct {
	Name, Region string
	// Parents are the names of the stacks that it is nested in.
	Parents []string
	// Resource is the instance or the group, and Path what chooses that again.
	Resource, Path string
	UserData       string
	// NeedsInit tells that the boot has an Init block, which nothing but UserData could run.
	NeedsInit bool
	Instance  Instance
	// Resources has those of the parents too, as STACK/ID.
	Resources map[string]Resource
	// Waits are those that this instance must answer, and WaitConditions has the Properties of every one.
	Waits          []Wait
	WaitConditions map[string]string
	// Secrets are the parameters and secrets that the templates themselves create.
	Secrets map[string]string
	// MadeUp has the values that the boot uses, and that nobody has supplied.
	MadeUp map[string]string
	// Templates are the stack's and its parents', with nothing made up.
	Templates []Template
	// PassedOver are the project's other boots, as -r takes them.
	PassedOver []string

	booted booted
}

// Template is one for the check, with the file's bytes.
type Template struct {
	*template.Template
	Data []byte
}

// Resource is what the service tells of one.
type Resource struct {
	Type       string `json:"type"`
	PhysicalID string `json:"physicalId"`
	Metadata   string `json:"metadata,omitempty"`
}

// PhysicalID returns that of a resource, in the stack or else in a parent, or nothing.
func (s *Stack) PhysicalID(id string) string {
	physicalID := s.Resources[id].PhysicalID
	for _, parent := range s.Parents {
		physicalID = cmp.Or(physicalID, s.Resources[parent+"/"+id].PhysicalID)
	}
	return physicalID
}

// BootText returns the UserData, and the Metadata that goes with it.
func (s *Stack) BootText() string { return s.booted.text }

// Text returns all that the instance may read of the template.
func (s *Stack) Text() string {
	text := s.userDataText()
	for _, r := range s.Resources {
		text += "\n" + r.Metadata
	}
	return text
}

// userDataText returns the UserData, followed by the text of each part that is encoded in it.
func (s *Stack) userDataText() string {
	text := s.UserData
	for _, part := range userdata.Split(s.UserData) {
		if part.Offset < 0 {
			text += "\n" + part.Text
		}
	}
	return text
}

// New deploys a template, and the nested stacks on the way to the instance.
func New(source Source, in Inputs) (*Stack, error) {
	top := level{Source: source, Inputs: in, given: in.forTemplate(in.Values)}
	path, others, err := top.choose()
	if err != nil {
		return nil, err
	}
	s, err := top.deploy(path)
	if err != nil {
		return nil, err
	}
	s.Path = path
	s.PassedOver = append(s.PassedOver, others...)
	maps.DeleteFunc(s.MadeUp, func(_, value string) bool { return strings.Contains(value, fakeaws.HandleHost) })
	return s, nil
}

func (l level) deploy(path string) (*Stack, error) {
	given, err := l.asGiven()
	if err != nil {
		return nil, err
	}
	id, rest, isNested := strings.Cut(path, "/")
	if !isNested {
		return l.deployBoot(given, id)
	}
	n, err := l.nest(id)
	if err != nil {
		return nil, err
	}
	s, err := n.child.deploy(rest)
	if err != nil {
		return nil, err
	}
	l.isParent = true
	for _, name := range n.child.given.Unknown {
		delete(s.MadeUp, name) // it is listed under the parent's name for it
	}
	s.Parents = append(s.Parents, l.Name)
	s.add(l, n.parent.Default(), given, n.madeUp)
	s.addWaitConditions(l, n.parent.Default(), given.Default())
	return s, nil
}

func (l level) deployBoot(given *template.Template, id string) (*Stack, error) {
	if _, err := given.Choose(id); err != nil {
		return nil, err
	}
	needs := func(t *template.Template) []*document.Node {
		boot, _ := t.Boot(id) // its problems come again below
		return []*document.Node{boot.UserData.Text, boot.Metadata}
	}
	t, err := l.withValues(needs)
	if err != nil {
		return nil, err
	}
	boot, problems := t.Boot(id)
	madeUp := template.UnknownsIn(needs(given)...)
	if _, own := given.Boot(id); refusal(own) == nil && refusal(problems) != nil {
		return nil, fmt.Errorf("%w\nthat comes of a made-up value; --parameter can give %s",
			refusal(problems), strings.Join(madeUp, ", "))
	}
	if err := errors.Join(refusal(problems), checkBoot(t, boot)); err != nil {
		return nil, err
	}
	scenario := t.Default()
	s := &Stack{
		Name: l.Name, Region: l.Region, Resource: boot.Resource, UserData: text(boot.UserData.Text),
		NeedsInit: len(boot.Metadata.Get(initconfig.InitKey).Members()) > 0 && !t.RunsInitElsewhere(),
		Instance:  instance(scenario, given.Default(), boot),
		Resources: map[string]Resource{}, WaitConditions: map[string]string{},
		Secrets: map[string]string{}, MadeUp: map[string]string{},
	}
	s.add(l, scenario, given, madeUp)
	s.booted = s.bootedAs(boot, given.Default())
	for _, f := range scenario.Resources() {
		if f.Key != boot.UserData.Of && scenario.UserData(f.Key).Of == f.Key && scenario.Creates(f.Value) {
			s.PassedOver = append(s.PassedOver, f.Key)
		}
	}
	s.ownWait(scenario, given.Default())
	s.addWaitConditions(l, scenario, given.Default())
	return s, nil
}

// add takes in the resources of one level.
func (s *Stack) add(l level, scenario *template.Scenario, given *template.Template, madeUp []string) {
	s.Templates = append(s.Templates, Template{given, l.Data})
	maps.Copy(s.Secrets, secrets(scenario))
	for _, name := range madeUp {
		s.MadeUp[name] = scenario.Value(name)
	}
	for _, f := range scenario.Resources() {
		if !scenario.Creates(f.Value) {
			continue
		}
		r := Resource{Type: scenario.TypeOf(f.Key), PhysicalID: reference(scenario, f.Key)}
		if metadata, _ := scenario.Metadata(f.Key); metadata != nil {
			r.Metadata = pyvalue.JSON(complete(metadata))
		}
		s.Resources[l.key(f.Key)] = r
	}
}

func refusal(problems []initconfig.Diagnostic) (err error) {
	for _, d := range problems {
		if d.Severity == initconfig.Error || d.Code == "unknown-parameter" {
			err = errors.Join(err, errors.New(d.Text()))
		}
	}
	return err
}

func checkBoot(t *template.Template, boot template.Boot) error {
	userData := boot.UserData.Text
	unknown := template.UnknownsIn(userData, boot.Metadata)
	users := t.Default().LaunchedFrom(boot.Resource)
	waits := func(id string) bool { return t.Default().CreationWait(id).Count > 0 }
	switch {
	case !t.IsInstance(boot.Resource) && slices.ContainsFunc(users, waits):
		return fmt.Errorf("several resources are launched from %s; choose one with -r: %s",
			boot.Resource, strings.Join(users, ", "))
	case !t.Default().Creates(t.Resource(boot.Resource)):
		return fmt.Errorf("%s is not created with these parameters: its Condition is false", boot.Resource)
	case userData == nil:
		return fmt.Errorf("%s has no UserData, so there is no boot to rehearse", boot.Resource)
	case template.IsWindows(userData, boot.Metadata):
		return fmt.Errorf("%s is for Windows, and only Linux can be rehearsed", boot.Resource)
	case slices.Contains(unknown, "Fn::Transform"):
		return fmt.Errorf("the boot of %s needs a macro; rehearse the processed template", boot.Resource)
	}
	return nil
}

// complete makes up what is still unknown in a computed value, such as the result of Fn::GetAZs.
func complete(n *document.Node) *document.Node {
	n.Text = text(n)
	for _, item := range n.Items {
		complete(item)
	}
	for _, f := range n.Fields {
		complete(f.Value)
	}
	return n
}

// text returns a computed scalar's text, or nothing for nil.
func text(n *document.Node) string {
	if n == nil {
		return ""
	}
	return template.ReplaceUnknown(n.Text, plainName)
}

func items(n *document.Node) []*document.Node {
	if n == nil {
		return nil
	}
	return n.Items
}

func reference(s *template.Scenario, id string) string {
	return text(s.Eval(&document.Node{Kind: document.String, Tag: "!Ref", Text: id}))
}

// plainName is a value that does as a bucket's, a host's or a file's name.
func plainName(name string) string {
	return strings.ToLower(strings.NewReplacer("::", "-", ".", "-", ":", "-", " ", "-").Replace(name))
}
