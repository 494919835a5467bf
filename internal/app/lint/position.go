package lint

import (
	"strings"

	"example.com/cfn-bootstrap/initconfig/document"
)

// text is a computed text that knows where each of its bytes was written.
type text struct {
	value string
	place func(offset int) document.Pos
}

func asWritten(n *document.Node, offset int) (*document.Node, int) { return n, offset }

// textOf returns the text of a computed scalar. Its origin is that of the current scenario.
func (l *linter) textOf(n *document.Node) text {
	origin := l.origin
	return text{n.Text, func(offset int) document.Pos {
		scalar, offset := origin(n, offset)
		return l.source.position(l.source.locate(scalar, offset), scalar.Pos)
	}}
}

// fixedText returns a text that has one place for all of it, such as one that was decoded.
func fixedText(value string, pos document.Pos) text {
	return text{value, func(int) document.Pos { return pos }}
}

// excerpt returns a value that is written in t from start on, perhaps with other white space.
func (t text) excerpt(start int, value string) text {
	a := aligner{written: t.value, value: value, start: start}
	return text{value, func(offset int) document.Pos { return t.place(a.align(offset)) }}
}

// joinTexts is strings.Join.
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
