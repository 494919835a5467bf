// Package display prepares text for people to read. It escapes untrusted text, so that the text can't control a
// terminal or forge a log line. It also formats counts and spelling suggestions.
package display

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Line escapes control characters other than tabs, and bytes that are not UTF-8.
func Line(s string) string {
	var b strings.Builder
	for s != "" {
		r, size := utf8.DecodeRuneInString(s)
		if r == '\t' || !unicode.IsControl(r) && (r != utf8.RuneError || size > 1) {
			b.WriteString(s[:size])
		} else {
			b.WriteString(strings.Trim(strconv.Quote(s[:size]), `"`))
		}
		s = s[size:]
	}
	return b.String()
}

// Indented applies [Line] to each line of s, and indents the lines after the first.
func Indented(s string) string {
	lines := strings.Split(s, "\n")
	for i, line := range lines {
		lines[i] = Line(line)
	}
	return strings.Join(lines, "\n    ")
}

// WithoutColour removes terminal control sequences such as colour codes.
func WithoutColour(s string) string {
	var b strings.Builder
	for {
		before, after, found := strings.Cut(s, "\x1b[")
		b.WriteString(before)
		end := strings.IndexFunc(after, func(r rune) bool { return r < ' ' || r >= '@' })
		if !found || end < 0 {
			return b.String()
		}
		s = after[end:]
		if s[0] >= '@' && s[0] <= '~' {
			s = s[1:]
		}
	}
}

// ASCII reduces s to one line of printable ASCII.
func ASCII(s string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r):
			return ' '
		case r < ' ' || r > '~':
			return -1
		}
		return r
	}, WithoutColour(s))
}
