// Package schema validates a resource's properties against a JSON Schema. It first restores the numbers and booleans
// that CloudFormation has turned into strings.
package schema

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"

	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/initconfig/pyvalue"
	"example.com/cfn-bootstrap/internal/text/textfile"
)

// Schema is a compiled schema. It is safe for concurrent use.
type Schema struct {
	// Source is the file's text, as UTF-8.
	Source []byte `json:"-"`

	// These fields are set only in a registry type's schema. The lists hold pointers such as /properties/Name.
	TypeName          string   `json:"typeName"`
	PrimaryIdentifier []string `json:"primaryIdentifier"`
	ReadOnly          []string `json:"readOnlyProperties"`
	WriteOnly         []string `json:"writeOnlyProperties"`
	CreateOnly        []string `json:"createOnlyProperties"`

	compiled *jsonschema.Schema

	mu       sync.Mutex // held while patterns are matched
	matchErr error
}

// Load reads and compiles a schema. It follows references to other files, but not to URLs.
func Load(path string) (*Schema, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	root, err := document.ParseJSON(path, data)
	if err != nil {
		return nil, err
	}
	s := &Schema{}
	s.Source, _ = textfile.Decode(data) // it has just been parsed
	if err := json.Unmarshal(s.Source, s); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	// A registry type's $schema is AWS's meta-schema, which is draft 7 with more keywords. Drop it, to use draft 7.
	root.Fields = slices.DeleteFunc(root.Fields, func(f document.Field) bool {
		return f.Key == "$schema" && !strings.Contains(f.Value.Text, "json-schema.org")
	})
	compiler := jsonschema.NewCompiler()
	compiler.DefaultDraft(jsonschema.Draft7)
	compiler.UseRegexpEngine(s.compilePattern)
	err = compiler.AddResource(path, plain(root))
	if err == nil {
		s.compiled, err = compiler.Compile(path)
	}
	if err != nil {
		return nil, fmt.Errorf("%s is not a valid schema: %w", path, err)
	}
	if s.TypeName != "" && len(s.PrimaryIdentifier) == 0 {
		return nil, fmt.Errorf("%s: a registry type needs a primaryIdentifier", path)
	}
	return s, nil
}

func plain(n *document.Node) any {
	// A number too large for JSON comes out as null.
	value, _ := jsonschema.UnmarshalJSON(strings.NewReader(pyvalue.JSON(n)))
	return value
}

// Validate returns an error that names each invalid property, or nil if all are valid. It never quotes a value, which
// may be a secret.
func (s *Schema) Validate(properties *document.Node) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.matchErr = nil
	err := s.compiled.Validate(plain(properties))
	if s.matchErr != nil {
		return s.matchErr
	}
	failure, ok := errors.AsType[*jsonschema.ValidationError](err)
	if !ok {
		return err
	}
	faults := describe(failure)
	slices.Sort(faults)
	return errors.New("invalid properties: " + strings.Join(slices.Compact(faults), "; "))
}

func describe(e *jsonschema.ValidationError) []string {
	path := "/" + strings.Join(e.InstanceLocation, "/")
	each := func(names []string, fault string) (faults []string) {
		for _, name := range names {
			faults = append(faults, strings.TrimSuffix(path, "/")+"/"+name+" "+fault)
		}
		return faults
	}
	switch k := e.ErrorKind.(type) {
	case *kind.Required:
		return each(k.Missing, "is required")
	case *kind.AdditionalProperties:
		return each(k.Properties, "is not allowed")
	case *kind.Type:
		return []string{path + " must be of type " + strings.Join(k.Want, " or ")}
	case *kind.Enum:
		return []string{fmt.Sprintf("%s must be one of %v", path, k.Want)}
	case *kind.Pattern:
		return []string{path + " must match " + k.Want}
	case *kind.Schema, *kind.Group, *kind.Reference, *kind.AllOf:
		var faults []string
		for _, cause := range e.Causes {
			faults = append(faults, describe(cause)...)
		}
		return faults
	}
	return []string{fmt.Sprintf("%s breaks the schema's %q", path, strings.Join(e.ErrorKind.KeywordPath(), "/"))}
}
