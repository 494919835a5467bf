// Package metadata loads a resource's Metadata from its stack, a file or a template. It also selects the configs that a
// run applies, and computes their revision.
package metadata

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/initconfig/pyvalue"
	"example.com/cfn-bootstrap/internal/app/session"
	"example.com/cfn-bootstrap/internal/aws/cfn"
	"example.com/cfn-bootstrap/internal/format/template"
	"example.com/cfn-bootstrap/internal/state"
	"example.com/cfn-bootstrap/internal/state/journal"
	"example.com/cfn-bootstrap/internal/state/revision"
	"example.com/cfn-bootstrap/internal/sys/input"
	"example.com/cfn-bootstrap/internal/text/awsname"
)

// Source says where Metadata is: in Template or File if one is set, and else in the session's stack.
type Source struct {
	Resource string
	File     string
	Template string
	// Parameters holds the template's inputs, as NAME=VALUE.
	Parameters []string
}

// Metadata is a resource's Metadata, and where it came from.
type Metadata struct {
	Root *document.Node
	// Text is the source that Root was parsed from.
	Text journal.Metadata
	// Origin identifies the stack and the resource. It is nil for Metadata from a file or a template.
	Origin *state.Origin

	name     string
	problems []initconfig.Diagnostic
}

// Path returns the file that holds the Metadata, or "" if the stack does.
func (s Source) Path() string { return cmp.Or(s.Template, s.File) }

// Load reads and parses the Metadata that source names. A resource without Metadata is an error.
func Load(ctx context.Context, s *session.Session, source Source) (Metadata, error) {
	if source.Path() == "" {
		return loadResource(ctx, s, source)
	}
	root, data, err := input.Document(ctx, source.Path())
	if err != nil {
		return Metadata{}, err
	}
	return extract(s, source, root, journal.Metadata{File: root.Pos.File, Data: data})
}

// Reload rebuilds the result of an earlier [Load] from its Text, without reading the source again.
func Reload(s *session.Session, source Source, text journal.Metadata) (Metadata, error) {
	root, err := document.Parse(text.File, text.Data)
	if err != nil {
		return Metadata{}, err
	}
	return extract(s, source, root, text)
}

func loadResource(ctx context.Context, s *session.Session, source Source) (Metadata, error) {
	if s.AWS.Stack == "" || source.Resource == "" {
		return Metadata{}, errors.New("both --stack and --resource are needed")
	}
	client, err := s.CloudFormation()
	if err != nil {
		return Metadata{}, err
	}
	resource, err := client.Describe(ctx, source.Resource)
	if err != nil {
		return Metadata{}, err
	}
	if !pyvalue.Truthy(resource.Metadata) {
		return Metadata{}, fmt.Errorf("resource %s has no Metadata", source.Resource)
	}
	text := journal.Metadata{StackID: resource.StackID, Update: UpdateOf(resource), Data: resource.MetadataJSON}
	return extract(s, source, resource.Metadata, text)
}

// UpdateOf returns the stack update that a resource's description shows.
func UpdateOf(r cfn.Resource) revision.Update {
	return revision.Update{Time: r.LastUpdated, Status: r.Status}
}

// extract returns the Metadata in root, the document that was read from source.
func extract(s *session.Session, source Source, root *document.Node, text journal.Metadata) (Metadata, error) {
	m := Metadata{Root: root, Text: text, name: root.Pos.File}
	switch {
	case source.Template != "":
		return m.inTemplate(s, source)
	case source.File == "":
		m.name = "the Metadata of " + source.Resource
		stack := awsname.StackName(s.AWS.Stack)
		m.Origin = &state.Origin{Stack: stack, StackID: text.StackID, Resource: source.Resource}
	case root.Kind != document.Object:
		return Metadata{}, fmt.Errorf("%s: Metadata must be an object, not %s", root.Pos, root.Kind)
	}
	return m, nil
}

// inTemplate treats m.Root as a whole template, and returns the Metadata of the resource that source chooses.
func (m Metadata) inTemplate(s *session.Session, source Source) (Metadata, error) {
	t, err := NewTemplate(m.Root, s.AWS, source.Parameters)
	if err != nil {
		return Metadata{}, err
	}
	id, err := t.Choose(source.Resource)
	if err != nil {
		return Metadata{}, err
	}
	m.name = fmt.Sprintf("the Metadata of %s in %s", id, m.Text.File)
	m.Root, m.problems = t.Metadata(id)
	if m.Root == nil {
		return Metadata{}, fmt.Errorf("resource %s in %s has no Metadata", id, m.Text.File)
	}
	return m, nil
}

// NewTemplate returns the template in a document, with the inputs that a command line gives it.
func NewTemplate(root *document.Node, aws session.AWS, parameters []string) (*template.Template, error) {
	inputs := template.Inputs{Values: map[string]string{}, Region: aws.Region, Stack: aws.Stack}
	for i, parameter := range parameters {
		name, value, ok := strings.Cut(parameter, "=")
		if !ok || name == "" {
			return nil, fmt.Errorf("--parameter number %d must look like NAME=VALUE", i+1)
		}
		inputs.Values[name] = value
	}
	return template.New(root, inputs)
}
