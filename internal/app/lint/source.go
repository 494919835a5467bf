package lint

import (
	"slices"
	"sort"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/internal/text/textfile"
)

// source is a JSON or YAML text, with the offset of each line.
type source struct {
	text  string
	lines []int
	// tails holds the offset of each UTF-8 continuation byte. It gives columns without scanning the line, which may be
	// as long as the whole file.
	tails []int
	// aligners caches an aligner for each scalar that has been located.
	aligners map[*document.Node]*aligner
}

func newSource(data []byte) source {
	decoded, _ := textfile.Decode(data) // it can't fail: the data has been parsed already
	s := source{text: string(decoded), aligners: map[*document.Node]*aligner{}}
	start := 0
	for line := range strings.Lines(s.text) {
		s.lines = append(s.lines, start)
		start += len(line)
	}
	for offset := 0; offset < len(s.text); {
		_, size := utf8.DecodeRuneInString(s.text[offset:])
		for i := 1; i < size; i++ {
			s.tails = append(s.tails, offset+i)
		}
		offset += size
	}
	return s
}

// charsBefore returns how many characters start before an offset.
func (s source) charsBefore(offset int) int {
	tails, _ := slices.BinarySearch(s.tails, offset)
	return offset - tails
}

// offset returns the offset of a position, or -1.
func (s source) offset(pos document.Pos) int {
	if pos.Line < 1 || pos.Line > len(s.lines) {
		return -1
	}
	before := s.charsBefore(s.lines[pos.Line-1]) + max(pos.Column-1, 0)
	return sort.Search(len(s.text), func(offset int) bool { return s.charsBefore(offset+1) > before })
}

// position returns the position of an offset, or fallback if the offset is negative.
func (s source) position(offset int, fallback document.Pos) document.Pos {
	if offset < 0 {
		return fallback
	}
	line, _ := slices.BinarySearch(s.lines, offset+1)
	column := s.charsBefore(offset) - s.charsBefore(s.lines[line-1]) + 1
	return document.Pos{File: fallback.File, Line: line, Column: column}
}

// locate returns the offset at which a byte of a scalar's value is written, or -1.
func (s source) locate(scalar *document.Node, offset int) int {
	if a := s.aligners[scalar]; a != nil {
		return a.align(offset)
	}
	start := s.offset(scalar.Pos)
	if start < 0 {
		return -1
	}
	written := s.text[start:]
	for startsWithAny(written, "!&") { // a tag or an anchor
		written = strings.TrimLeftFunc(written, func(r rune) bool { return !unicode.IsSpace(r) })
		written = strings.TrimLeftFunc(written, unicode.IsSpace)
	}
	var quote byte
	switch {
	case startsWithAny(written, "|>"):
		_, written, _ = strings.Cut(written, "\n")
	case startsWithAny(written, `"'`):
		quote = written[0]
		written = written[1:]
	}
	if first, _ := nextVisible(written, quote); !strings.HasPrefix(strings.TrimSpace(scalar.Text), string(first.char)) {
		return start // the value is computed, or comes from the command line
	}
	s.aligners[scalar] = &aligner{written: s.text, value: scalar.Text, start: len(s.text) - len(written), quote: quote}
	return s.aligners[scalar].align(offset)
}

// aligner maps the bytes of a scalar's value to the source text in which it is written, from start on. Indentation and
// folding change only white space, so all other characters match one to one, once escapes are decoded.
type aligner struct {
	written, value string
	start          int
	quote          byte
	// How many bytes of written and of value have been matched. The next call resumes there, if it can.
	inWritten, inValue int
}

// align returns the offset in written of a byte of value.
func (a *aligner) align(offset int) int {
	if offset < a.inValue {
		a.inWritten, a.inValue = 0, 0
	}
	for a.inValue < len(a.value) {
		r, size := utf8.DecodeRuneInString(a.value[a.inValue:])
		if !unicode.IsSpace(r) {
			next := a.start + a.inWritten
			found, ok := nextVisible(a.written[next:], a.quote)
			if !ok || a.inValue >= offset || found.char != r {
				return next + found.start
			}
			a.inWritten += found.end
		}
		a.inValue += size
	}
	return a.start + a.inWritten
}

// spelling is a character, and the bytes in which it is written.
type spelling struct {
	char       rune
	start, end int
}

// nextVisible returns the first character that isn't white space.
func nextVisible(written string, quote byte) (spelling, bool) {
	for start := 0; start < len(written); {
		char, size := readChar(written[start:], quote)
		if !unicode.IsSpace(char) {
			return spelling{char, start, start + size}, true
		}
		start += size
	}
	return spelling{}, false
}

// readChar decodes the first character of written, which is inside the given kind of quote, or in none if quote is 0.
func readChar(written string, quote byte) (char rune, size int) {
	switch {
	case quote == '\'' && strings.HasPrefix(written, "''"):
		return '\'', 2
	case quote != '"' || written[0] != '\\' || len(written) == 1:
		return utf8.DecodeRuneInString(written)
	}
	const half = len(`\ud83d`)
	if len(written) >= 2*half && strings.HasPrefix(written[half:], `\u`) && written[1] == 'u' {
		high, _ := strconv.ParseInt(written[2:half], 16, 32) // zero is no surrogate
		low, _ := strconv.ParseInt(written[half+2:2*half], 16, 32)
		if pair := utf16.DecodeRune(rune(high), rune(low)); pair != unicode.ReplacementChar {
			return pair, 2 * half
		}
	}
	if char, _, rest, err := strconv.UnquoteChar(written, quote); err == nil {
		return char, len(written) - len(rest)
	}
	return rune(written[1]), 2 // such as \/, or the end of a line
}
