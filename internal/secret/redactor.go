package secret

import (
	"bytes"
	"io"
	"slices"
	"strings"
	"sync"
)

// Redactor masks the values that it has been told of. It is safe for concurrent use, and a nil one masks nothing.
type Redactor struct {
	mu       sync.Mutex
	patterns []pattern // only ever appended to, so that a reader can do without the lock
	known    map[string]bool
}

// pattern is text to mask.
type pattern struct {
	text []byte
	// word tells that it counts only between characters that aren't letters or digits.
	word bool
}

// Add has a value masked from now on, in all of its common forms.
func (r *Redactor) Add(value Value) {
	text := value.Reveal()
	if text == "" {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if trimmed := strings.TrimSpace(text); trimmed != "" && len(trimmed) < minLength {
		r.add(trimmed)
		return
	}
	for _, form := range formsOf(text) {
		if len(strings.TrimSpace(form)) >= minLength {
			r.add(form)
		}
	}
}

func (r *Redactor) add(text string) {
	if r.known[text] {
		return
	}
	if r.known == nil {
		r.known = map[string]bool{}
	}
	r.known[text] = true
	r.patterns = append(r.patterns, pattern{[]byte(text), len(text) < minLength})
}

func (r *Redactor) snapshot() []pattern {
	if r == nil {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.patterns
}

// Output masks what another program wrote. A very short value is masked where it is a word of its own.
func (r *Redactor) Output(text string) string { return mask(text, r.snapshot()) }

// Message masks a message of ours. It passes over very short values, as a "1" there is a status or a line number.
func (r *Redactor) Message(text string) string {
	return mask(text, slices.DeleteFunc(slices.Clone(r.snapshot()), func(p pattern) bool { return p.word }))
}

func mask(text string, patterns []pattern) string {
	if len(patterns) == 0 {
		return text
	}
	var masked strings.Builder
	w := &Writer{out: &masked, patterns: patterns}
	_, _ = w.Write([]byte(text)) // a builder can't fail
	_ = w.Close()
	return masked.String()
}

// Writer is [Redactor.Output] for a stream. It holds back only what may turn out to be the start of a value.
type Writer struct {
	out      io.Writer
	patterns []pattern

	held []byte
	// hidden has a 1 for each byte of held that is part of a value. Values may overlap.
	hidden []byte
	// These are about the last byte that was passed on.
	afterHidden, afterWord bool
	batch                  []byte
}

// Writer returns a writer that masks the values known now. It must be closed.
func (r *Redactor) Writer(out io.Writer) *Writer { return &Writer{out: out, patterns: r.snapshot()} }

func (w *Writer) Write(p []byte) (int, error) {
	if len(w.patterns) == 0 {
		return w.out.Write(p)
	}
	w.held = append(w.held, p...)
	w.hidden = append(w.hidden, make([]byte, len(p))...)
	settled := len(w.held)
	for _, pattern := range w.patterns {
		w.hide(pattern, false)
		settled = min(settled, pattern.unfinishedAt(w.held))
	}
	return len(p), w.pass(settled)
}

// Close passes on what was held back.
func (w *Writer) Close() error {
	for _, pattern := range w.patterns {
		w.hide(pattern, true)
	}
	return w.pass(len(w.held))
}

// hide marks the pattern's matches. ended tells that nothing more will follow.
func (w *Writer) hide(p pattern, ended bool) {
	marked := 0
	for start := 0; ; start++ {
		i := bytes.Index(w.held[start:], p.text)
		if i < 0 {
			return
		}
		start += i
		end := start + len(p.text)
		if p.word && !w.isWord(start, end, ended) {
			continue
		}
		for marked = max(marked, start); marked < end; marked++ {
			w.hidden[marked] = 1
		}
	}
}

func (w *Writer) isWord(start, end int, ended bool) bool {
	joinsLeft := w.afterWord
	if start > 0 {
		joinsLeft = isAlphanumeric(w.held[start-1])
	}
	joinsRight := !ended
	if end < len(w.held) {
		joinsRight = isAlphanumeric(w.held[end])
	}
	return !joinsLeft && !joinsRight
}

func isAlphanumeric(c byte) bool { return strings.IndexByte(alphanumeric, c) >= 0 }

// unfinishedAt returns the start of the first match that more data could complete, or else the length of data.
func (p pattern) unfinishedAt(data []byte) int {
	longest := len(p.text) - 1
	if p.word { // it depends on the byte after it
		longest++
	}
	for start := max(len(data)-longest, 0); ; start++ {
		i := bytes.IndexByte(data[start:], p.text[0])
		if i < 0 {
			return len(data)
		}
		start += i
		if bytes.HasPrefix(p.text, data[start:]) {
			return start
		}
	}
}

// pass writes the first n bytes that are held, with one mask for each run of hidden ones.
func (w *Writer) pass(n int) error {
	if n == 0 {
		return nil
	}
	w.batch = w.batch[:0]
	for start := 0; start < n; {
		end := n
		if i := bytes.IndexByte(w.hidden[start:n], 1-w.hidden[start]); i >= 0 {
			end = start + i
		}
		hidden := w.hidden[start] == 1
		if !hidden {
			w.batch = append(w.batch, w.held[start:end]...)
		} else if !w.afterHidden {
			w.batch = append(w.batch, Mask...)
		}
		w.afterHidden = hidden
		start = end
	}
	w.afterWord = isAlphanumeric(w.held[n-1])
	w.held = slices.Delete(w.held, 0, n)
	w.hidden = slices.Delete(w.hidden, 0, n)
	_, err := w.out.Write(w.batch)
	return err
}
