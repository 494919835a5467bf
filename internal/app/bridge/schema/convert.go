package schema

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"example.com/cfn-bootstrap/initconfig/document"
)

// Convert turns strings into the numbers and booleans that the schema asks for, in place.
func (s *Schema) Convert(properties *document.Node) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.matchErr = nil // Validate will hit the same slow pattern, and report it
	convert(properties, []*jsonschema.Schema{s.compiled})
}

func convert(n *document.Node, schemas []*jsonschema.Schema) {
	schemas = applicable(nil, schemas...)
	if n == nil || len(schemas) == 0 {
		return
	}
	var types []string
	for _, s := range schemas {
		if s.Types != nil {
			types = append(types, s.Types.ToStrings()...)
		}
	}
	if n.Kind == document.String && !slices.Contains(types, "string") {
		isNumber := json.Valid([]byte(n.Text)) && strings.Trim(n.Text, "0123456789+-.eE") == ""
		word := strings.ToLower(n.Text)
		if slices.Contains(types, "boolean") && (word == "true" || word == "false") {
			n.Kind = document.Bool
			n.Text = word
		} else if isNumber && (slices.Contains(types, "integer") || slices.Contains(types, "number")) {
			n.Kind = document.Number
		}
	}
	for _, f := range n.Fields {
		convert(f.Value, subschemas(schemas, func(s *jsonschema.Schema) any { return property(s, f.Key) }))
	}
	for i, value := range n.Items {
		convert(value, subschemas(schemas, func(s *jsonschema.Schema) any { return item(s, i) }))
	}
}

// applicable adds the schemas, and all that they refer to or combine, to found.
func applicable(found []*jsonschema.Schema, schemas ...*jsonschema.Schema) []*jsonschema.Schema {
	for _, s := range schemas {
		if s != nil && !slices.Contains(found, s) {
			parts := slices.Concat(s.AllOf, s.AnyOf, s.OneOf, []*jsonschema.Schema{s.Ref, s.Then, s.Else})
			found = applicable(append(found, s), parts...)
		}
	}
	return found
}

// subschemas returns the subschema that pick selects from each schema. pick returns `any` because the library stores
// some subschemas that way, since they may also be booleans.
func subschemas(schemas []*jsonschema.Schema, pick func(*jsonschema.Schema) any) []*jsonschema.Schema {
	var picked []*jsonschema.Schema
	for _, s := range schemas {
		if sub, ok := pick(s).(*jsonschema.Schema); ok {
			picked = append(picked, sub)
		}
	}
	return picked
}

func property(s *jsonschema.Schema, name string) any {
	if sub := s.Properties[name]; sub != nil {
		return sub
	}
	for pattern, sub := range s.PatternProperties {
		if pattern.MatchString(name) {
			return sub
		}
	}
	return s.AdditionalProperties
}

func item(s *jsonschema.Schema, i int) any {
	tuple, _ := s.Items.([]*jsonschema.Schema)
	tuple = slices.Concat(tuple, s.PrefixItems)
	if i < len(tuple) {
		return tuple[i]
	}
	if s.Items2020 != nil {
		return s.Items2020
	}
	return s.Items
}
