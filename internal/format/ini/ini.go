// Package ini reads configuration files as Python's configparser does, with two differences: a lone % is a percent
// sign, and a key or section that is repeated within one file overrides the earlier values.
package ini

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/internal/text/textfile"
)

// The limits on expanding %(key)s: how deep references may nest, and the size of the result in bytes.
const (
	maxDepth = 10
	maxValue = 1 << 20
)

// Config is any number of files, merged. The zero Config is empty.
type Config struct {
	Sections []*Section
	// Repeats are the places where one file gives a section or key a second time, which configparser refuses.
	Repeats []document.Pos

	defaults Section
}

// Section is a section, merged from all the files that have it.
type Section struct {
	Name string
	Pos  document.Pos

	values   map[string]*Value
	defaults *Section
}

// Value is a key's text, with the position of the key.
type Value struct {
	Text string
	Pos  document.Pos
}

// Section returns the named section, or nil.
func (c *Config) Section(name string) *Section {
	if i := slices.IndexFunc(c.Sections, func(s *Section) bool { return s.Name == name }); i >= 0 {
		return c.Sections[i]
	}
	return nil
}

// Read parses data and merges it into c. file names the data in positions. The error is a [*document.Error]. It never
// quotes the line, which could hold a secret.
func (c *Config) Read(file string, data []byte) error {
	data, err := textfile.Decode(data)
	if err != nil {
		return &document.Error{Pos: document.Pos{File: file}, Message: err.Error()}
	}
	var (
		section        *Section
		value          *Value
		indent, blanks int
	)
	seen := map[[2]string]bool{}
	note := func(section, key string, pos document.Pos) {
		if seen[[2]string{section, key}] && (key != "" || section != "DEFAULT") {
			c.Repeats = append(c.Repeats, pos)
		}
		seen[[2]string{section, key}] = true
	}
	for i, line := range strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data)), "\n") {
		text := strings.TrimSpace(line)
		depth := len([]rune(line)) - len([]rune(strings.TrimLeftFunc(line, unicode.IsSpace)))
		pos := document.Pos{File: file, Line: i + 1, Column: depth + 1}
		closing, delimiter := strings.LastIndexByte(text, ']'), strings.IndexAny(text, "=:")
		switch {
		case text == "":
			blanks++
			continue
		case text[0] == '#' || text[0] == ';':
			continue
		case value != nil && depth > indent:
			value.Text += strings.Repeat("\n", blanks+1) + text
			blanks = 0
			continue
		case text[0] == '[' && closing > 1:
			section, value = c.open(text[1:closing], pos), nil
			note(section.Name, "", pos)
		case section == nil:
			return &document.Error{Pos: pos, Message: "this line comes before any [section]"}
		case delimiter <= 0:
			const expected = "expected key=value or a [section]; a line that continues a value must be indented further"
			return &document.Error{Pos: pos, Message: expected}
		default:
			key := strings.ToLower(strings.TrimSpace(text[:delimiter]))
			value = &Value{strings.TrimSpace(text[delimiter+1:]), pos}
			section.values[key] = value
			note(section.Name, key, pos)
		}
		indent, blanks = depth, 0
	}
	return nil
}

// open returns the named section, and creates it if necessary.
func (c *Config) open(name string, pos document.Pos) *Section {
	s := c.Section(name)
	if name == "DEFAULT" {
		s = &c.defaults
	} else if s == nil {
		s = &Section{}
		c.Sections = append(c.Sections, s)
	}
	if s.values == nil {
		*s = Section{name, pos, map[string]*Value{}, &c.defaults}
	}
	return s
}

// Keys returns the section's own keys, sorted.
func (s *Section) Keys() []string { return slices.Sorted(maps.Keys(s.values)) }

// Raw returns a key's value as it was written. It falls back to [DEFAULT], and returns nil if the key is in neither.
func (s *Section) Raw(key string) *Value {
	if v := s.values[key]; v != nil {
		return v
	}
	return s.defaults.values[key]
}

// Get is like [Section.Raw], but expands %% and %(key)s. For an absent key it returns empty text at the section's
// position. It returns an error if a reference names no key, is circular, or expands past the limits.
func (s *Section) Get(key string) (Value, error) {
	raw := s.Raw(key)
	if raw == nil {
		return Value{Pos: s.Pos}, nil
	}
	var b strings.Builder
	budget := maxValue
	if err := s.expand(&b, raw.Text, 1, &budget); err != nil {
		return Value{Pos: s.Pos}, &document.Error{Pos: raw.Pos, Message: fmt.Sprintf("%s: %v", key, err)}
	}
	return Value{b.String(), raw.Pos}, nil
}

func (s *Section) expand(b *strings.Builder, text string, depth int, budget *int) error {
	if *budget -= len(text) + 1; *budget < 0 || depth > maxDepth && strings.Contains(text, "%") {
		return fmt.Errorf("its references form a circle, or expand past the limits of %d levels and 1 MiB", maxDepth)
	}
	for {
		before, after, found := strings.Cut(text, "%")
		if b.WriteString(before); !found {
			return nil
		}
		name, rest, _ := strings.Cut(after, ")")
		if len(name) < 2 || name[0] != '(' || !strings.HasPrefix(rest, "s") {
			b.WriteByte('%')
			text = strings.TrimPrefix(after, "%")
			continue
		}
		other := s.Raw(strings.ToLower(name[1:]))
		if other == nil {
			return fmt.Errorf("there is no key for %%%s)s; write %%%% for a percent sign", name)
		}
		if err := s.expand(b, other.Text, depth+1, budget); err != nil {
			return err
		}
		text = rest[1:]
	}
}
