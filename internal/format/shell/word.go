package shell

import (
	"slices"
	"strings"
	"unicode"

	"mvdan.cc/sh/v3/syntax"
)

// Unknown is a placeholder in a word for text that is known only at run time. It is a private-use character.
const Unknown = "\ue002"

// Word is a word after expansion.
type Word struct {
	Text string
	// status is set if the word is the value of $?, directly or by way of variables.
	status *status
	// offsets holds the offset in the script of each byte of Text. It is nil for the script itself.
	offsets []int
}

// Known reports whether all of the text is known.
func (w Word) Known() bool { return !strings.Contains(w.Text, Unknown) }

// isFullyKnown reports whether the text has no private-use character: neither Unknown, nor a caller's own placeholder.
func (w Word) isFullyKnown() bool {
	return !strings.ContainsFunc(w.Text, func(r rune) bool { return unicode.Is(unicode.Co, r) })
}

// Offset returns the place in the script where the word's text was written.
func (w Word) Offset() int { return w.offset(0) }

// StatusOf returns the command whose exit status the word is, or nil.
func (w Word) StatusOf() *Command {
	if w.status == nil {
		return nil
	}
	return w.status.of
}

func (w Word) offset(i int) int {
	if len(w.offsets) == 0 {
		return i
	}
	return w.offsets[min(i, len(w.offsets)-1)]
}

// wordAt returns a word whose text is not written in the script. All of its bytes map to offset.
func wordAt(offset int, text string) Word {
	return Word{Text: text, offsets: slices.Repeat([]int{offset}, max(len(text), 1))}
}

func (w Word) slice(start, end int) Word {
	if start == end {
		return wordAt(w.offset(start), "")
	}
	part := Word{Text: w.Text[start:end], offsets: make([]int, end-start)}
	for i := range part.offsets {
		part.offsets[i] = w.offset(start + i)
	}
	return part
}

func concat(words []Word) Word {
	if len(words) == 1 {
		return words[0]
	}
	var text strings.Builder
	var whole Word
	for _, w := range words {
		text.WriteString(w.Text)
		whole.offsets = append(whole.offsets, w.offsets[:len(w.Text)]...)
		if w.status != nil {
			whole.status = w.status
		}
	}
	whole.Text = text.String()
	return whole
}

const blanks = " \t\r\n"

// fields splits a word at white space.
func (w Word) fields() []Word {
	var fields []Word
	next := 0
	for field := range strings.FieldsFuncSeq(w.Text, func(r rune) bool { return strings.ContainsRune(blanks, r) }) {
		start := next + strings.Index(w.Text[next:], field)
		next = start + len(field)
		fields = append(fields, w.slice(start, next))
	}
	return fields
}

// expandAll returns the arguments that words turn into.
func (t *tracer) expandAll(words []*syntax.Word) []Word {
	var args []Word
	for _, word := range words {
		parts := word.Parts
		if quoted, ok := parts[0].(*syntax.DblQuoted); ok && len(parts) == 1 && len(quoted.Parts) == 1 {
			parts = quoted.Parts
		}
		parameter, _ := parts[0].(*syntax.ParamExp)
		alone := parameter != nil && len(parts) == 1
		if alone && isPlain(parameter) && parameter.Param.Value == "@" && t.args != nil {
			args = append(args, t.args[1:]...)
			continue
		}
		value := t.expand(word)
		if alone && word.Parts[0] == parts[0] && value.status == nil { // it has no quotes
			args = append(args, value.fields()...)
		} else {
			args = append(args, value)
		}
	}
	return args
}

// expand returns the value of a word that isn't split.
func (t *tracer) expand(word *syntax.Word) Word {
	if word == nil {
		return Word{}
	}
	return t.expandParts(word.Parts, "")
}

// expandParts expands and joins the parts of a word. A backslash escapes the characters in escapable, or any character
// if escapable is empty.
func (t *tracer) expandParts(parts []syntax.WordPart, escapable string) Word {
	values := make([]Word, len(parts))
	for i, part := range parts {
		values[i] = wordAt(t.offset(part), Unknown)
		switch part := part.(type) {
		case *syntax.Lit:
			values[i] = unescape(t.written(part), escapable)
		case *syntax.SglQuoted:
			if !part.Dollar {
				quoted := t.written(part)
				values[i] = quoted.slice(1, max(len(quoted.Text)-1, 1))
			}
		case *syntax.DblQuoted:
			values[i] = wordAt(t.offset(part), "")
			if len(part.Parts) > 0 {
				values[i] = t.expandParts(part.Parts, "$`\"\\\n")
			}
		case *syntax.ParamExp:
			values[i] = t.parameter(part)
		case *syntax.CmdSubst:
			values[i] = t.substitute(part)
		}
		if !t.spend(len(values[i].Text) / bytesPerStep) {
			return wordAt(t.offset(part), Unknown)
		}
	}
	return concat(values)
}

func unescape(w Word, escapable string) Word {
	var pieces []Word
	start := 0
	for i := 0; i+1 < len(w.Text); i++ {
		if w.Text[i] != '\\' || escapable != "" && strings.IndexByte(escapable, w.Text[i+1]) < 0 {
			continue
		}
		pieces = append(pieces, w.slice(start, i))
		i++
		start = i
		if w.Text[i] == '\n' {
			start++
		}
	}
	return concat(append(pieces, w.slice(start, len(w.Text))))
}

// isPlain reports whether an expansion is no more than $name or ${name}.
func isPlain(p *syntax.ParamExp) bool { return readsWholeValue(p) && p.Exp == nil }

// readsWholeValue reports whether an expansion has no indirection, length, index, slice or replacement.
func readsWholeValue(p *syntax.ParamExp) bool {
	return p.Param != nil && !p.Excl && !p.Length && p.Index == nil && p.Slice == nil && p.Repl == nil
}

func (t *tracer) parameter(p *syntax.ParamExp) Word {
	unknown := wordAt(t.offset(p), Unknown)
	if !readsWholeValue(p) {
		return unknown
	}
	value, set := t.variables[p.Param.Value]
	switch name := p.Param.Value; {
	case name == "?":
		value, set = t.status.word(t.offset(p)), true
	case len(name) == 1 && '1' <= name[0] && name[0] <= '9' && int(name[0]-'0') < len(t.args):
		value, set = t.args[name[0]-'0'], true
	}
	if set && (p.Exp == nil || p.Exp.Op == syntax.DefaultUnsetOrNull && value.Text != "") {
		return value
	}
	return unknown
}

// substitute follows $(...), and returns its output. That is Unknown, except that `which NAME` is known to end in
// /NAME.
func (t *tracer) substitute(s *syntax.CmdSubst) Word {
	before := len(t.Commands)
	saved := t.status
	t.subshell(func() {
		t.errexit = nil
		t.list(s.Stmts)
	})
	t.substituted = new(t.status)
	t.status = saved
	output := wordAt(t.offset(s), Unknown)
	if ran := t.Commands[before:]; len(ran) == 1 && slices.Contains([]string{"which", "command"}, ran[0].Program()) {
		return concat([]Word{output, wordAt(t.offset(s), "/"), ran[0].Args[len(ran[0].Args)-1]})
	}
	return output
}

// hereDocument returns the text of a here-document.
func (t *tracer) hereDocument(r *syntax.Redirect) Word {
	if !r.ClosePos.IsValid() {
		t.Partial = true
		const message = "this here-document never ends; its closing word must stand alone, at the start of a line"
		t.Errors = append(t.Errors, SyntaxError{t.script.offset(int(r.OpPos.Offset())), message, false})
	}
	if r.Hdoc == nil || len(r.Hdoc.Parts) == 0 {
		return Word{}
	}
	var body Word
	if quoted := strings.ContainsAny(t.written(r.Word).Text, `'"\`); quoted {
		body = t.written(r.Hdoc)
	} else {
		body = t.expandParts(r.Hdoc.Parts, "$`\\\n")
	}
	// The parser may count the closing word as part of the body.
	return body.slice(0, strings.LastIndexByte(body.Text, '\n')+1)
}
