package document

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

// parseJSON has encoding/json validate the syntax, and then builds the tree from text that is known to be valid. That
// is several times faster than using json.Decoder's tokens, whose error offsets are also inexact.
func parseJSON(file string, text []byte) (*Node, error) {
	r := jsonReader{text: text, cursor: newCursor(file, text)}
	if !json.Valid(text) {
		return nil, r.syntaxError()
	}
	if err := countJSON(file, text); err != nil {
		return nil, err
	}
	return r.value(1)
}

// countJSON returns an error if text, which must be valid JSON, has too many values. It builds no nodes.
func countJSON(file string, text []byte) error {
	r := jsonReader{text: text}
	for values := 0; r.next < len(text); {
		start := r.next
		switch text[start] {
		case ' ', '\t', '\r', '\n', ',', ']', '}':
			r.next++
		case ':':
			r.next++
			values-- // the string before it was a key
		case '[', '{':
			r.next++
			values++
		case '"':
			r.skipString()
			values++
		default:
			r.word()
			values++
		}
		if values > maxJSONValues {
			return &Error{newCursor(file, text).at(start), "more than the limit of 500,000 values"}
		}
	}
	return nil
}

type jsonReader struct {
	text   []byte
	next   int
	cursor *cursor
	// fields is a stack of the fields of the objects being read, so that each object gets a slice of the exact size.
	fields []Field
}

func (r *jsonReader) syntaxError() error {
	err := json.Unmarshal(r.text, new(json.RawMessage))
	offset := 0
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		offset = max(int(syntax.Offset)-1, 0)
	}
	pos := r.cursor.at(offset)
	message := "invalid JSON: " + err.Error()
	switch {
	case strings.Contains(message, "max depth"):
		return tooDeep(pos)
	case offset == len(r.text), strings.Contains(message, "escape"): // the hints below are for outside a string
	case r.text[offset] >= utf8.RuneSelf && strings.Contains(message, "invalid character"):
		// The library names only the first byte of a curly quote or a no-break space.
		character, _ := utf8.DecodeRune(r.text[offset:])
		message = fmt.Sprintf("invalid JSON: %#U can stand only inside a string; use plain quotes and spaces",
			character)
	case strings.IndexByte("]}", r.text[offset]) >= 0 &&
		bytes.HasSuffix(bytes.TrimSpace(r.text[:offset]), []byte(",")):
		message += "; remove the comma before it"
	case r.text[offset] == '/' && strings.Contains(message, "invalid character"):
		message += "; JSON has no comments"
	}
	return &Error{pos, message}
}

// peek skips white space, commas and colons, and returns the first byte of the next token.
func (r *jsonReader) peek() byte {
	for strings.IndexByte(" \t\r\n,:", r.text[r.next]) >= 0 {
		r.next++
	}
	return r.text[r.next]
}

func (r *jsonReader) value(depth int) (*Node, error) {
	first := r.peek()
	n := &Node{Pos: r.cursor.at(r.next)}
	switch first {
	case '{', '[':
		return n, r.container(n, depth)
	case '"':
		n.Kind = String
		n.Text = r.string()
	case 'n':
		r.word()
	case 't', 'f':
		n.Kind = Bool
		n.Text = r.word()
	default:
		n.Kind = Number
		n.Text = r.word()
	}
	return n, nil
}

func (r *jsonReader) container(n *Node, depth int) error {
	if depth > maxDepth {
		return tooDeep(n.Pos)
	}
	n.Kind = List
	if r.text[r.next] == '{' {
		n.Kind = Object
	}
	base := len(r.fields)
	r.next++
	for r.peek() != '}' && r.peek() != ']' {
		var f Field
		if n.Kind == Object {
			f.Pos = r.cursor.at(r.next)
			f.Key = r.string()
		}
		var err error
		f.Value, err = r.value(depth + 1)
		if err != nil {
			return err
		}
		if n.Kind == Object {
			r.fields = append(r.fields, f)
		} else {
			n.Items = append(n.Items, f.Value)
		}
	}
	r.next++
	n.Fields = append(n.Fields, lastWins(r.fields[base:])...)
	r.fields = r.fields[:base]
	return nil
}

func (r *jsonReader) word() string {
	start := r.next
	for r.next < len(r.text) && strings.IndexByte(" \t\r\n,]}", r.text[r.next]) < 0 {
		r.next++
	}
	return string(r.text[start:r.next])
}

func (r *jsonReader) skipString() (escaped bool) {
	for r.next++; r.text[r.next] != '"'; r.next++ {
		if r.text[r.next] == '\\' {
			escaped = true
			r.next++
		}
	}
	r.next++
	return escaped
}

func (r *jsonReader) string() string {
	start := r.next
	if escaped := r.skipString(); !escaped {
		return string(r.text[start+1 : r.next-1])
	}
	// strconv.Unquote handles every JSON escape except \/ and surrogate pairs.
	s, err := strconv.Unquote(string(r.text[start:r.next]))
	if err != nil {
		_ = json.Unmarshal(r.text[start:r.next], &s) // known to be valid
	}
	return s
}
