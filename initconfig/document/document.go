// Package document parses JSON and YAML into a common tree of [Node] values. The tree keeps the order of keys, the
// spelling of numbers, and the position of every value in the source. Start with [Parse].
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

// Limits on the size of a document.
const (
	MaxSize  = 16 << 20 // bytes
	maxDepth = 100
	maxNodes = 100_000 // YAML nodes, with aliases expanded
	// A value needs about 150 bytes of memory but as few as two bytes of JSON, so MaxSize alone is not enough.
	maxJSONValues = 500_000
)

// Kind is the type of a value.
type Kind uint8

// The kinds of value. They are the same as JSON's.
const (
	Null Kind = iota
	Bool
	Number
	String
	List
	Object
)

// String returns the kind as it is worded in messages, such as "a list".
func (k Kind) String() string {
	return [...]string{"null", "a boolean", "a number", "text", "a list", "an object"}[k]
}

// Pos is a position in a file. Lines and columns start at 1, and columns count characters, not bytes.
type Pos struct {
	File         string
	Line, Column int
}

// String returns "file:line:column". It returns only the file if the line is unknown, and "" if there is no file.
func (p Pos) String() string {
	if p.File == "" || p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column)
}

// Node is one value in a document. A nil *Node stands for an absent value, and all methods accept it.
type Node struct {
	Kind Kind
	// Bare is true for a plain YAML scalar, written without quotes, whose Kind the parser had to infer.
	Bare bool
	// Text is a string's value, a number as it was written, or "true" or "false".
	Text string
	// Items holds a list's elements.
	Items []*Node
	// Fields holds an object's members, in the order written.
	Fields []Field
	// Tag is a YAML local tag, such as "!Ref".
	Tag string
	// Unknown names the template inputs that were missing when this value was computed. If it is not empty, Kind and
	// Text are only a guess. [Parse] never sets it.
	Unknown []string
	Pos     Pos
}

// Field is a member of an object. Pos is the position of the key.
type Field struct {
	Key   string
	Pos   Pos
	Value *Node
}

// Get returns the value of key. It returns nil if n is not an object or has no such key.
func (n *Node) Get(key string) *Node {
	for _, f := range n.Members() {
		if f.Key == key {
			return f.Value
		}
	}
	return nil
}

// Members returns an object's fields. It returns nil if n is not an object.
func (n *Node) Members() []Field {
	if n == nil {
		return nil
	}
	return n.Fields
}

// Is reports whether n is non-nil and of the given kind.
func (n *Node) Is(kind Kind) bool { return n != nil && n.Kind == kind }

// IsScalar reports whether n is a string, a number or a boolean. Null is not a scalar.
func (n *Node) IsScalar() bool { return n.Is(String) || n.Is(Number) || n.Is(Bool) }

// Error describes why a document could not be parsed: bad syntax, bad encoding or an exceeded limit.
type Error struct {
	Pos     Pos
	Message string
}

// Error returns the message, preceded by as much of the position as is known.
func (e *Error) Error() string {
	if e.Pos.File == "" && e.Pos.Line > 0 {
		return fmt.Sprintf("line %d, column %d: %s", e.Pos.Line, e.Pos.Column, e.Message)
	}
	return strings.TrimPrefix(e.Pos.String()+": "+e.Message, ": ")
}

func tooDeep(pos Pos) error {
	return &Error{pos, fmt.Sprintf("nesting is deeper than the limit of %d levels", maxDepth)}
}

// Parse parses data as JSON or YAML. data must be UTF-8, or UTF-16 with a byte order mark, and at most [MaxSize] bytes.
// If a key is repeated, its last value wins. Any error is an [*Error].
//
// file is the name to use in positions; Parse does not open it. Data that starts like JSON is parsed as JSON, and falls
// back to YAML only if file ends in .yaml or .yml. Anything else is parsed as YAML.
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

// looksLikeJSON reports whether text starts like JSON. A leading JavaScript comment counts too, so that the error can
// say that JSON has no comments.
func looksLikeJSON(text []byte) bool {
	start := bytes.TrimLeft(text, " \t\r\n")
	marks := []string{"{", "[", "//", "/*"}
	return slices.ContainsFunc(marks, func(mark string) bool { return bytes.HasPrefix(start, []byte(mark)) })
}

// ParseJSON is like [Parse], but accepts only JSON.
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
	// Neither format allows a NUL, and UTF-16 without a byte order mark is full of NULs.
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

// cursor converts byte offsets to positions in one pass over the text. The offsets must not decrease.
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

// lastWins removes repeated keys. As in a Python dict, a key stays where it first appeared and gets its last value.
func lastWins(fields []Field) []Field {
	const few = 8 // up to this many fields, comparing every pair is cheaper than a map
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
