// Package check implements cfn-init --check and --print. It reads Metadata or templates, and passes them to package
// lint or resolves them for display.
package check

import (
	"context"
	"errors"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/internal/app/lint"
	"example.com/cfn-bootstrap/internal/app/metadata"
	"example.com/cfn-bootstrap/internal/app/session"
	"example.com/cfn-bootstrap/internal/sys/input"
)

// Options describe a check.
type Options struct {
	lint.Options
	// Templates is true if every file is a template. Otherwise a file counts as a template if it has Resources and no
	// top-level Init block.
	Templates  bool
	Parameters []string
}

// Stack checks a resource's Metadata as its stack serves it.
func Stack(ctx context.Context, s *session.Session, o Options) ([]initconfig.Diagnostic, error) {
	m, err := metadata.Load(ctx, s, metadata.Source{Resource: o.Resource})
	if err != nil {
		return nil, err
	}
	return lint.Metadata(m.Root, nil, o.Options), nil
}

// Files checks each file, and returns the findings of all. A file that can't be read or parsed is a finding, not an
// error.
func Files(ctx context.Context, s *session.Session, o Options, paths []string) ([]initconfig.Diagnostic, error) {
	var findings []initconfig.Diagnostic
	for _, path := range paths {
		found, err := file(ctx, s, o, path)
		if syntax, ok := errors.AsType[*document.Error](err); ok {
			found = []initconfig.Diagnostic{
				{Severity: initconfig.Error, Code: "syntax", Pos: syntax.Pos, Message: syntax.Message},
			}
		} else if err != nil {
			return nil, err
		}
		findings = append(findings, found...)
	}
	return findings, nil
}

func file(ctx context.Context, s *session.Session, o Options, path string) ([]initconfig.Diagnostic, error) {
	root, data, err := input.Document(ctx, path)
	if err != nil {
		return nil, err
	}
	// A pre-commit hook passes Metadata files and templates in one list, so look at the content.
	if !o.Templates && (root.Get("Resources") == nil || root.Get(initconfig.InitKey) != nil) {
		return lint.Metadata(root, data, o.Options), nil
	}
	t, err := metadata.NewTemplate(root, s.AWS, o.Parameters)
	if err != nil {
		return nil, err
	}
	if o.Resource != "" {
		if _, err := t.Choose(o.Resource); err != nil {
			return nil, err
		}
	}
	return lint.Template(t, data, o.Options), nil
}
