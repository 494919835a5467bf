package lint

import (
	"strings"

	"example.com/cfn-bootstrap/initconfig/document"
)

// text is a computed text. place maps a byte offset in it to the position in the file where that byte was written.
type text struct {
	value string
	place func(offset int) document.Pos
}

func asWritten(n *document.Node, offset int) (*document.Node, int) { return n, offset }

// textOf returns the text of a computed scalar. It traces positions through the scenario that is current when it is
// called.
func (l *linter) textOf(n *document.Node) text {
	origin := l.origin
	return text{n.Text, func(offset int) document.Pos {
		scalar, offset := origin(n, offset)
		return l.source.position(l.source.locate(scalar, offset), scalar.Pos)
	}}
}

// fixedText returns a text whose bytes all map to one position, such as a text that was decoded from base64.
func fixedText(value string, pos document.Pos) text {
	return text{value, func(int) document.Pos { return pos }}
}

// excerpt returns value as a text whose positions are in t, starting at the offset start. The white space in value may
// differ from that in t.
func (t text) excerpt(start int, value string) text {
	a := aligner{written: t.value, value: value, start: start}
	return text{value, func(offset int) document.Pos { return t.place(a.align(offset)) }}
}

// joinTexts is like strings.Join, but keeps the positions.
func joinTexts(texts []text, separator string) text {
	values := make([]string, len(texts))
	for i, t := range texts {
		values[i] = t.value
	}
	return text{strings.Join(values, separator), func(offset int) document.Pos {
		rest := texts
		for len(rest) > 1 && offset >= len(rest[0].value)+len(separator) {
			offset -= len(rest[0].value) + len(separator)
			rest = rest[1:]
		}
		return rest[0].place(min(offset, len(rest[0].value)))
	}}
}
