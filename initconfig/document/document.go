// Package document reads JSON and YAML into one ordered tree in which every
// value knows where it was written.
package document

import (
	"bytes"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"example.com/cfn-bootstrap/internal/text/textfile"
)

// The limits on what is read.
const (
	MaxSize  = 16 << 20 // bytes
	maxDepth = 100
	maxNodes = 100_000 // of YAML, with aliases expanded
	// A value takes about 150 bytes of memory, and may take only two of JSON.
	maxJSONValues = 500_000
)

// Kind is the type of a value.
type Kind uint8

// The kinds of value, which are JSON's.
const (
	Null Kind = iota
	Bool
	Number
	String
	List
	Object
)

// String names the kind as a message would: "a list".
func (k Kind) String() string {
	return [...]string{"null", "a boolean", "a number", "text", "a list", "an object"}[k]
}

// Pos is a place in a file. Lines and columns count from 1, columns in characters.
type Pos struct {
	File         string
	Line, Column int
}

// String returns file:line:column, or nothing for text that came from no file.
func (p Pos) String() string {
	if p.File == "" || p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column)
}

// Node is a value. Its methods take a nil Node as one that is absent.
type Node struct {
	Kind Kind
	// Bare marks a YAML scalar without quotes, whose type is the reader's guess.
	Bare bool
	// Text is a string's value, a number as it was written, or "true" or "false".
	Text   string
	Items  []*Node
	Fields []Field
	// Tag is a YAML local tag, such as "!Ref".
	Tag string
	// Unknown names the inputs that were missing when this value was computed
	// from a template. If there are any, Kind and Text are only a guess.
	Unknown []string
	Pos     Pos
}

// Field is a member of an object. Pos is the key's.
type Field struct {
	Key   string
	Pos   Pos
	Value *Node
}

// Get returns the value at key, or nil.
func (n *Node) Get(key string) *Node {
	for _, f := range n.Members() {
		if f.Key == key {
			return f.Value
		}
	}
	return nil
}

// Members returns an object's fields, and none for any other value.
func (n *Node) Members() []Field {
	if n == nil {
		return nil
	}
	return n.Fields
}

// Is reports whether n is present and of the given kind.
func (n *Node) Is(kind Kind) bool { return n != nil && n.Kind == kind }

// IsScalar reports whether n is text, a number or a boolean.
func (n *Node) IsScalar() bool { return n.Is(String) || n.Is(Number) || n.Is(Bool) }

// Error is a fault in a document's syntax.
type Error struct {
	Pos     Pos
	Message string
}

func (e *Error) Error() string {
	if e.Pos.File == "" && e.Pos.Line > 0 {
		return fmt.Sprintf("line %d, column %d: %s", e.Pos.Line, e.Pos.Column, e.Message)
	}
	return strings.TrimPrefix(e.Pos.String()+": "+e.Message, ": ")
}

func tooDeep(pos Pos) error {
	return &Error{pos, fmt.Sprintf("nesting is deeper than the limit of %d levels", maxDepth)}
}

// Parse reads a JSON or YAML file in UTF-8, or in UTF-16 with a byte order mark. Its error is an [*Error].
func Parse(file string, data []byte) (*Node, error) {
	text, err := decode(file, data)
	if err != nil {
		return nil, err
	}
	if !looksLikeJSON(text) {
		return parseYAML(file, text)
	}
	// JSON comes first even in a .yaml file: the YAML reader refuses surrogate pairs.
	n, err := parseJSON(file, text)
	if ext := strings.ToLower(path.Ext(file)); err != nil && (ext == ".yaml" || ext == ".yml") {
		return parseYAML(file, text)
	}
	return n, err
}

// looksLikeJSON also takes a leading comment of JavaScript's kind, so that the error can name it.
func looksLikeJSON(text []byte) bool {
	start := bytes.TrimLeft(text, " \t\r\n")
	marks := []string{"{", "[", "//", "/*"}
	return slices.ContainsFunc(marks, func(mark string) bool { return bytes.HasPrefix(start, []byte(mark)) })
}

// ParseJSON is [Parse] for text that can only be JSON.
func ParseJSON(file string, data []byte) (*Node, error) {
	text, err := decode(file, data)
	if err != nil {
		return nil, err
	}
	return parseJSON(file, text)
}

func decode(file string, data []byte) ([]byte, error) {
	if len(data) > MaxSize {
		return nil, &Error{Pos{File: file}, fmt.Sprintf("larger than the limit of %d MiB", MaxSize>>20)}
	}
	text, err := textfile.Decode(data)
	if err != nil {
		return nil, &Error{Pos{File: file}, err.Error()}
	}
	// Neither format allows a NUL, and UTF-16 without its mark is full of them.
	if utf8.Valid(text) && !bytes.Contains(text, []byte{0}) {
		return text, nil
	}
	offset := 0
	for {
		r, size := utf8.DecodeRune(text[offset:])
		if r == 0 || r == utf8.RuneError && size == 1 {
			return nil, &Error{newCursor(file, text).at(offset), "this is not UTF-8; save the file as UTF-8"}
		}
		offset += size
	}
}

// cursor turns rising byte offsets into positions, in one pass.
type cursor struct {
	text   []byte
	offset int
	pos    Pos
}

func newCursor(file string, text []byte) *cursor {
	return &cursor{text: text, pos: Pos{file, 1, 1}}
}

func (c *cursor) at(offset int) Pos {
	for ; c.offset < offset; c.offset++ {
		if b := c.text[c.offset]; b == '\n' {
			c.pos.Line++
			c.pos.Column = 1
		} else if utf8.RuneStart(b) {
			c.pos.Column++
		}
	}
	return c.pos
}

func hasRepeat(fields []Field) bool {
	for i, f := range fields {
		if slices.ContainsFunc(fields[:i], func(earlier Field) bool { return earlier.Key == f.Key }) {
			return true
		}
	}
	return false
}

// lastWins gives a repeated key its first place and its last value, as a Python dict does.
func lastWins(fields []Field) []Field {
	const few = 8 // comparing these with each other is cheaper than a map
	if len(fields) <= few && !hasRepeat(fields) {
		return fields
	}
	index := make(map[string]int, len(fields))
	kept := fields[:0]
	for _, f := range fields {
		if i, repeated := index[f.Key]; repeated {
			kept[i] = f
			continue
		}
		index[f.Key] = len(kept)
		kept = append(kept, f)
	}
	return kept
}
