package check

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/internal/app/metadata"
	"example.com/cfn-bootstrap/internal/app/session"
	"example.com/cfn-bootstrap/internal/format/template"
	"example.com/cfn-bootstrap/internal/sys/input"
)

// Resolved is the Metadata and UserData that an instance would get, with ${Name} for each value that is not known.
type Resolved struct {
	// Metadata and UserData are nil if there is none. MetadataOf and UserDataOf name the resources that they come from,
	// which may differ from the chosen resource, as a launch template does.
	Metadata, UserData     *document.Node
	MetadataOf, UserDataOf string
	// Unknown names the values that are not known.
	Unknown []string
}

// Resolve implements cfn-init --print: it evaluates a resource's Metadata and UserData in a template. It logs warnings,
// and returns an error if the template has errors or the resource has neither.
func Resolve(ctx context.Context, s *session.Session, source metadata.Source) (Resolved, error) {
	root, _, err := input.Document(ctx, source.Template)
	if err != nil {
		return Resolved{}, err
	}
	t, err := metadata.NewTemplate(root, s.AWS, source.Parameters)
	if err != nil {
		return Resolved{}, err
	}
	id, err := t.ChooseBoot(source.Resource)
	if err != nil {
		return Resolved{}, err
	}
	boot, problems := t.Boot(id)
	var faults []string
	for _, d := range problems {
		if d.Severity == initconfig.Error {
			faults = append(faults, d.Text())
		} else {
			s.Log.Warn(d.Text())
		}
	}
	if len(faults) > 0 {
		return Resolved{}, errors.New(strings.Join(faults, "\n"))
	}
	if boot.Metadata == nil && boot.UserData.Text == nil {
		return Resolved{}, fmt.Errorf("resource %s in %s has neither Metadata nor UserData", id, root.Pos.File)
	}
	r := Resolved{MetadataOf: boot.MetadataOf, UserDataOf: boot.UserData.Of}
	r.Metadata = r.readable(boot.Metadata)
	r.UserData = r.readable(boot.UserData.Text)
	slices.Sort(r.Unknown)
	r.Unknown = slices.Compact(r.Unknown)
	return r, nil
}

// readable returns a copy of n with ${Name} in place of each unknown value, and adds those names to r.Unknown.
func (r *Resolved) readable(n *document.Node) *document.Node {
	if n == nil {
		return nil
	}
	r.Unknown = append(r.Unknown, n.Unknown...)
	shown := &document.Node{Kind: n.Kind, Text: template.Readable(n.Text)}
	for _, item := range n.Items {
		shown.Items = append(shown.Items, r.readable(item))
	}
	for _, f := range n.Fields {
		shown.Fields = append(shown.Fields, document.Field{Key: f.Key, Value: r.readable(f.Value)})
	}
	return shown
}
