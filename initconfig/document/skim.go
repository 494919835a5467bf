package document

import (
	"bytes"
	"strings"
)

const (
	breaks    = "\r\n"
	blanks    = " \t" + breaks
	flowMarks = ",[]{}"
)

// skimmer counts the values in YAML text without building them. When in doubt, it counts too few.
//
// The YAML library can limit only depth and aliases, and builds its whole tree before we can count the nodes. Without
// the skimmer, refusing 16 MiB of tiny values takes 3 to 5 s and 0.9 to 1.7 GiB. With it, that takes 0.2 s and 64 MiB.
type skimmer struct {
	text []byte
	next int
	// line is the offset of the current line. entry is the offset of the current key, including its tag and anchor.
	line, entry int
	// parent is the column of the last key or dash. A scalar's continuation lines are indented further than that.
	parent int
	flow   int // depth of nesting in [] and {}
}

// pastLimit reports whether text has more than limit values, and if so the offset at which the limit is exceeded.
func pastLimit(text []byte, limit int) (offset int, past bool) {
	// The library treats these as line breaks too. Replacing each byte with a newline keeps the offsets the same.
	for _, rare := range []string{"\u0085", "\u2028", "\u2029"} {
		if bytes.Contains(text, []byte(rare)) {
			text = bytes.ReplaceAll(text, []byte(rare), bytes.Repeat([]byte("\n"), len(rare)))
		}
	}
	s := skimmer{text: text, entry: -1, parent: -1}
	for values := 0; s.next < len(s.text); {
		if isValue := s.token(); isValue {
			values++
		}
		if values > limit {
			return s.next - 1, true
		}
	}
	return 0, false
}

// token moves past one token, and reports whether it stands for a value.
func (s *skimmer) token() bool {
	start := s.next
	c := s.text[start]
	if s.entry < s.line && !s.is(start, blanks) {
		s.entry = start
	}
	s.next++
	switch {
	case s.is(start, breaks):
		s.line = s.next
	case s.is(start, blanks):
	case c == '#', c == '%' && start == s.line:
		s.skipTo(breaks)
	case start == s.line && bytes.HasPrefix(s.text[start:], []byte("---")) && s.is(start+3, blanks):
		s.next = start + 3
		s.parent = -1
	case c == '"' || c == '\'':
		s.quoted(c)
	case c == '[' || c == '{':
		s.flow++
	case s.flow > 0 && (c == ']' || c == '}'):
		s.flow--
	case s.flow > 0 && (c == ',' || c == ':' || c == '?'):
		return c == ','
	case c == '!' || c == '&' || c == '*':
		s.skipTo(blanks + flowMarks)
	case s.flow == 0 && s.is(start, "-?:") && s.is(s.next, blanks):
		s.parent = s.entry - s.line
		s.entry = -1
		return c != '?'
	case c == '|' || c == '>':
		s.skipContinuation()
	default:
		s.plain()
	}
	return false
}

// is reports whether the byte at i is in set. The end of the text is in every set.
func (s *skimmer) is(i int, set string) bool {
	return i >= len(s.text) || strings.IndexByte(set, s.text[i]) >= 0
}

func (s *skimmer) skipTo(set string) {
	for !s.is(s.next, set) {
		s.next++
	}
}

func (s *skimmer) quoted(quote byte) {
	for ; s.next < len(s.text) && s.text[s.next] != quote; s.next++ {
		if quote == '"' && s.text[s.next] == '\\' {
			s.next++
		}
	}
	s.next++
}

func (s *skimmer) plain() {
	for ; s.next < len(s.text); s.next++ {
		switch c := s.text[s.next]; {
		case c == ':' && s.is(s.next+1, blanks), c == '#' && s.is(s.next-1, blanks),
			s.flow > 0 && s.is(s.next, flowMarks):
			return
		case s.flow == 0 && s.is(s.next, breaks):
			s.skipContinuation()
			return
		}
	}
}

// skipContinuation skips a scalar's continuation lines, and stops at the end of the last one.
func (s *skimmer) skipContinuation() {
	for s.skipTo(breaks); s.next < len(s.text); s.skipTo(breaks) {
		first := s.next + 1
		for first < len(s.text) && s.is(first, " \t") {
			first++
		}
		if !s.is(first, breaks) && first-s.next-1 <= s.parent {
			return
		}
		s.next = first
	}
}
