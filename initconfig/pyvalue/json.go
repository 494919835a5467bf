// Package pyvalue formats, compares and tests document values as Python does. AWS's helpers are written in Python, and
// users depend on how they format values in files, environment variables and state.
//
// This package is not part of the stable API, and may change in any release.
package pyvalue

import (
	"bytes"
	"fmt"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"example.com/cfn-bootstrap/initconfig/document"
)

// JSON formats n as Python's json.dumps(n) does.
func JSON(n *document.Node) string { return string(dump(n, "")) }

// IndentedJSON formats n as Python's json.dumps(n, indent=4) does.
func IndentedJSON(n *document.Node) []byte { return dump(n, "\n") }

func dump(n *document.Node, newline string) []byte {
	b := bytes.NewBuffer(make([]byte, 0, estimate(n, len(newline), 4*len(newline))))
	writeJSON(b, n, newline)
	return b.Bytes()
}

// estimate guesses the size of n as JSON. It errs on the high side, so that the buffer rarely has to grow.
func estimate(n *document.Node, indent, step int) int {
	if n == nil {
		return 0
	}
	size := len(n.Text) + len(n.Text)/8 + 2*indent + 4
	for _, item := range n.Items {
		size += estimate(item, indent+step, step)
	}
	for _, f := range n.Fields {
		size += len(f.Key) + 4 + estimate(f.Value, indent+step, step)
	}
	return size
}

// writeJSON writes n. newline is what starts a line at n's depth, or empty to stay on one line.
func writeJSON(b *bytes.Buffer, n *document.Node, newline string) {
	if n == nil {
		n = &document.Node{}
	}
	switch n.Kind {
	case document.Null:
		b.WriteString("null")
	case document.Bool:
		b.WriteString(n.Text)
	case document.Number:
		b.WriteString(number(n.Text))
	case document.String:
		writeString(b, n.Text)
	case document.List:
		writeMembers(b, "[]", len(n.Items), newline, func(i int, inner string) {
			writeJSON(b, n.Items[i], inner)
		})
	case document.Object:
		writeMembers(b, "{}", len(n.Fields), newline, func(i int, inner string) {
			writeString(b, n.Fields[i].Key)
			b.WriteString(": ")
			writeJSON(b, n.Fields[i].Value, inner)
		})
	}
}

func writeMembers(b *bytes.Buffer, brackets string, count int, newline string, member func(i int, inner string)) {
	inner := ""
	separator := ", "
	if newline != "" {
		inner = newline + "    "
		separator = ","
	}
	b.WriteByte(brackets[0])
	for i := range count {
		if i > 0 {
			b.WriteString(separator)
		}
		b.WriteString(inner)
		member(i, inner)
	}
	if count > 0 {
		b.WriteString(newline)
	}
	b.WriteByte(brackets[1])
}

func writeString(b *bytes.Buffer, s string) {
	const special, letters = "\"\\\n\r\t\b\f", `"\nrtbf`
	b.WriteByte('"')
	plainFrom := 0
	for at, r := range s {
		if ' ' <= r && r <= '~' && r != '"' && r != '\\' {
			continue
		}
		b.WriteString(s[plainFrom:at])
		_, size := utf8.DecodeRuneInString(s[at:])
		plainFrom = at + size
		if i := strings.IndexRune(special, r); i >= 0 {
			b.WriteByte('\\')
			b.WriteByte(letters[i])
		} else {
			for _, unit := range utf16.AppendRune(nil, r) {
				fmt.Fprintf(b, `\u%04x`, unit)
			}
		}
	}
	b.WriteString(s[plainFrom:])
	b.WriteByte('"')
}
