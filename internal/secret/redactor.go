package secret

import (
	"strings"
	"sync"
)

// Redactor masks the values that it has been told of. It is safe for concurrent use, and a nil one masks nothing.
type Redactor struct {
	mu       sync.Mutex
	patterns patterns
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
		r.patterns.add(trimmed)
		return
	}
	for _, form := range formsOf(text) {
		if len(strings.TrimSpace(form)) >= minLength {
			r.patterns.add(form)
		}
	}
}

func (r *Redactor) snapshot() patterns {
	if r == nil {
		return patterns{}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.patterns
}

// Output masks what another program wrote. A very short value is masked where it is a word of its own.
func (r *Redactor) Output(text string) string { return mask(text, r.snapshot()) }

// Message masks a message of ours. It passes over very short values, as a "1" there is a status or a line number.
func (r *Redactor) Message(text string) string {
	long := r.snapshot()
	long.words = tree{}
	return mask(text, long)
}

func mask(text string, p patterns) string {
	if p.empty() {
		return text
	}
	var masked strings.Builder
	w := &Writer{out: &masked, patterns: p}
	_, _ = w.Write([]byte(text)) // a builder can't fail
	_ = w.Close()
	return masked.String()
}
