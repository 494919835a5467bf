package secret

import (
	"strings"
	"sync"
)

// Redactor masks the secret values that have been added to it. It is safe for concurrent use. The zero value is ready
// to use, and a nil Redactor masks nothing.
type Redactor struct {
	mu       sync.Mutex
	patterns patterns
}

// Add registers a value to be masked, along with its common encodings and quotings.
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

// Output masks secrets in another program's output. A very short value is masked only where it is a whole word.
func (r *Redactor) Output(text string) string { return mask(text, r.snapshot()) }

// Message masks secrets in one of our own messages. It ignores very short values, because a "1" in our messages is an
// exit status or a line number.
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
