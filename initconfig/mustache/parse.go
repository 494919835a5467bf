// Package mustache renders Mustache templates with the same results as Python's chevron, which AWS's cfn-init uses.
// Partials are always empty. Errors give a line number but never quote the template, because it is a file's content.
//
// This package is not part of the stable API, and may change in any release.
package mustache

import (
	"fmt"
	"strings"
)

const maxDepth = 100

// The kinds of tag, by their first character.
const (
	literal   = 0
	escaped   = 'v'
	raw       = '&'
	section   = '#'
	inverted  = '^'
	closing   = '/'
	partial   = '>'
	comment   = '!'
	delimiter = '='
)

type element struct {
	kind byte
	text string // a literal's text, or a tag's name
	line int
	// start and end are a tag's offsets in the template.
	start, end int
	body       []*element
}

type parser struct {
	rest        string
	offset      int // where rest starts in the template
	line        int
	open, close string
	lineStart   bool // true if only standalone tags have come since the last newline
}

func parse(template string) ([]*element, error) {
	p := parser{rest: template, line: 1, open: "{{", close: "}}", lineStart: true}
	stack := []*element{{}}
	for p.rest != "" {
		text, tag, err := p.next()
		if err != nil {
			return nil, err
		}
		top := stack[len(stack)-1]
		top.body = append(top.body, &element{kind: literal, text: text})
		switch tag.kind {
		case escaped, raw:
			top.body = append(top.body, tag)
		case section, inverted:
			top.body = append(top.body, tag)
			stack = append(stack, tag)
			if len(stack) > maxDepth+1 {
				return nil, fmt.Errorf("line %d: sections nest deeper than the limit of %d levels", tag.line, maxDepth)
			}
		case closing:
			if len(stack) == 1 {
				return nil, fmt.Errorf("line %d: this closes a section that was never opened", tag.line)
			}
			if top.text != tag.text {
				return nil, fmt.Errorf("line %d: this does not close the section opened on line %d",
					tag.line, top.line)
			}
			stack = stack[:len(stack)-1]
		}
	}
	if len(stack) > 1 {
		return nil, fmt.Errorf("line %d: this section is never closed", stack[len(stack)-1].line)
	}
	return stack[0].body, nil
}

// next returns the text up to the next tag, and that tag. At the end of the template, it returns a dummy comment tag.
func (p *parser) next() (string, *element, error) {
	text, _, _ := strings.Cut(p.rest, p.open)
	p.skip(min(len(text)+len(p.open), len(p.rest)))
	if p.rest == "" {
		return text, &element{kind: comment}, nil
	}
	tag, err := p.tag()
	if err != nil {
		return "", nil, err
	}
	// If a tag prints nothing and is alone on its line, the whole line is dropped.
	lastBreak := strings.LastIndexByte(text, '\n')
	prints := tag.kind == escaped || tag.kind == raw
	p.lineStart = (p.lineStart || lastBreak >= 0) && isBlank(text[lastBreak+1:]) && !prints
	if !p.lineStart {
		return text, tag, nil
	}
	after, _, ended := strings.Cut(p.rest, "\n")
	p.lineStart = isBlank(after)
	if !p.lineStart {
		return text, tag, nil
	}
	if ended {
		p.skip(len(after) + 1)
	}
	if tag.kind != partial {
		text = strings.TrimRight(text, " ")
	}
	return text, tag, nil
}

func (p *parser) tag() (*element, error) {
	tag := &element{kind: escaped, line: p.line, start: p.offset - len(p.open)}
	name, _, closed := strings.Cut(p.rest, p.close)
	if !closed || name == "" {
		return nil, fmt.Errorf("line %d: a tag is empty or never closed", tag.line)
	}
	p.skip(len(name) + len(p.close))
	tag.end = p.offset
	switch name[0] {
	case raw, section, inverted, closing, partial, comment:
		tag.kind = name[0]
		name = name[1:]
	case '{':
		tag.kind = comment // without its third brace it prints nothing
		name = name[1:]
		if p.open == "{{" && p.close == "}}" && strings.HasPrefix(p.rest, "}") {
			tag.kind = raw
			p.skip(1)
		}
	case delimiter:
		inner, ok := strings.CutSuffix(name[1:], "=")
		marks := strings.Fields(inner)
		if !ok || len(marks) == 0 {
			return nil, fmt.Errorf("line %d: a change of delimiters must look like {{=<%% %%>=}}", tag.line)
		}
		tag.kind = delimiter
		p.open, p.close = marks[0], marks[len(marks)-1]
	}
	tag.text = strings.TrimSpace(name)
	return tag, nil
}

func (p *parser) skip(n int) {
	p.line += strings.Count(p.rest[:n], "\n")
	p.rest = p.rest[n:]
	p.offset += n
}

func isBlank(s string) bool { return strings.TrimSpace(s) == "" }
