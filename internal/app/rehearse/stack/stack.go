// Package stack simulates the deployment of a template, as one instance would see it: its UserData, the Metadata that
// it can read, and the waits that it must signal. It makes up the values that only a real deployment would have. Start
// reading at [New].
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
	// Resource is the resource to boot. It may be empty if there is only one choice. In a nested stack, it may be
	// STACK/RESOURCE.
	Resource string
	Values   map[string]string
	// Open reads the template at a nested stack's TemplateURL. from is the path of the parent's template.
	Open func(url, from string) (Source, error)
}

// Stack is a template after its simulated deployment.
type Stack struct {
	Name, Region string
	// Parents are the names of the stacks that this one is nested in, innermost first.
	Parents []string
	// Resource is the instance or the group. Path is the value of [Inputs.Resource] that selects the same boot again.
	Resource, Path string
	UserData       string
	// NeedsInit is true if the boot has an Init block, and nothing but UserData could run it.
	NeedsInit bool
	Instance  Instance
	// Resources is keyed by logical id. It has the parents' resources too, as STACK/ID.
	Resources map[string]Resource
	// Waits are the waits that this instance must signal. WaitConditions has the Properties of every wait condition, as
	// JSON.
	Waits          []Wait
	WaitConditions map[string]string
	// Secrets are the parameters and secrets that the templates themselves create.
	Secrets map[string]string
	// MadeUp has the values that the boot uses, and that nobody has supplied.
	MadeUp map[string]string
	// Templates are the stack's template and those of its parents, with nothing made up.
	Templates []Template
	// PassedOver are the other resources that could be booted, spelt as -r takes them.
	PassedOver []string

	bootInfo bootInfo
}

// Template is a template for package lint to check, with the content of its file.
type Template struct {
	*template.Template
	Data []byte
}

// Resource is what CloudFormation returns when asked to describe a resource.
type Resource struct {
	Type       string `json:"type"`
	PhysicalID string `json:"physicalId"`
	Metadata   string `json:"metadata,omitempty"`
}

// PhysicalID returns the physical id of a resource in the stack, or else in a parent. It returns "" if there is none.
func (s *Stack) PhysicalID(id string) string {
	physicalID := s.Resources[id].PhysicalID
	for _, parent := range s.Parents {
		physicalID = cmp.Or(physicalID, s.Resources[parent+"/"+id].PhysicalID)
	}
	return physicalID
}

// BootText returns the UserData, followed by the Metadata of the resources that describe the boot.
func (s *Stack) BootText() string { return s.bootInfo.text }

// Text returns all of the template's text that the instance can read: its UserData, and every resource's Metadata.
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

// New simulates the deployment of a template, and of the nested stacks on the way to the instance. It returns an error
// if CloudFormation would reject a template, or if there isn't exactly one boot that can be rehearsed.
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
		boot, _ := t.Boot(id) // the second call, below, handles the problems
		return []*document.Node{boot.UserData.Text, boot.Metadata}
	}
	t, err := l.withValues(needs)
	if err != nil {
		return nil, err
	}
	boot, problems := t.Boot(id)
	madeUp := template.UnknownsIn(needs(given)...)
	if _, own := given.Boot(id); fatalProblems(own) == nil && fatalProblems(problems) != nil {
		return nil, fmt.Errorf("%w\nthat comes of a made-up value; --parameter can give %s",
			fatalProblems(problems), strings.Join(madeUp, ", "))
	}
	if err := errors.Join(fatalProblems(problems), checkBoot(t, boot)); err != nil {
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
	s.bootInfo = s.describeBoot(boot, given.Default())
	for _, f := range scenario.Resources() {
		if f.Key != boot.UserData.Of && scenario.UserData(f.Key).Of == f.Key && scenario.Creates(f.Value) {
			s.PassedOver = append(s.PassedOver, f.Key)
		}
	}
	s.addOwnWait(scenario, given.Default())
	s.addWaitConditions(l, scenario, given.Default())
	return s, nil
}

// add adds the template, secrets, made-up values and resources of one level to s.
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
			r.Metadata = pyvalue.JSON(fillUnknowns(metadata))
		}
		s.Resources[l.key(f.Key)] = r
	}
}

// fatalProblems joins the problems that stop a rehearsal into one error: the errors, and misspelt parameters.
func fatalProblems(problems []initconfig.Diagnostic) (err error) {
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

// fillUnknowns makes up, in place, what is still unknown in a computed value, such as the result of Fn::GetAZs.
func fillUnknowns(n *document.Node) *document.Node {
	n.Text = text(n)
	for _, item := range n.Items {
		fillUnknowns(item)
	}
	for _, f := range n.Fields {
		fillUnknowns(f.Value)
	}
	return n
}

// text returns a computed scalar's text, with made-up values for its unknown parts. It returns "" for nil.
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

// reference returns the result of a Ref to id.
func reference(s *template.Scenario, id string) string {
	return text(s.Eval(&document.Node{Kind: document.String, Tag: "!Ref", Text: id}))
}

// plainName makes up a value from a name. The value is valid as a bucket name, a host name or a file name.
func plainName(name string) string {
	return strings.ToLower(strings.NewReplacer("::", "-", ".", "-", ":", "-", " ", "-").Replace(name))
}
