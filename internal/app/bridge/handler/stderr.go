package handler

import (
	"bytes"
	"sync"
)

const maxStderr = 128 << 10

// stderrTail is a [proc.Transcript] that keeps the end of a script's standard error.
type stderrTail struct {
	mu   sync.Mutex
	data []byte
	cut  bool
}

func (*stderrTail) Note(string) {}

func (t *stderrTail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.data = append(t.data, p...)
	if excess := len(t.data) - maxStderr; excess > 0 {
		t.data = t.data[excess:]
		t.cut = true
	}
	return len(p), nil
}

// String returns the kept output. It drops a first line that was cut, because part of a secret would not be masked.
func (t *stderrTail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.cut {
		return string(t.data)
	}
	_, whole, _ := bytes.Cut(t.data, []byte("\n"))
	return "(earlier output is left out)\n" + string(whole)
}
