package logging

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"example.com/cfn-bootstrap/internal/text/display"
)

const (
	maxLine        = 16 << 10
	unfinishedWait = time.Second
)

// Transcript logs commands' output line by line as it arrives, with timestamps. Use it for one command at a time.
type Transcript struct {
	out io.Writer
	tag string

	mu      sync.Mutex
	partial []byte
	batch   []byte
	timer   *time.Timer
}

// NewTranscript returns a transcript whose lines carry the process id, as those of cfn-init-cmd.log do.
func NewTranscript(out io.Writer) *Transcript {
	return &Transcript{out: out, tag: fmt.Sprintf(" P%d [INFO] ", os.Getpid())}
}

// NewPlainTranscript returns a transcript whose lines look like a logger's.
func NewPlainTranscript(out io.Writer) *Transcript { return &Transcript{out: out, tag: " [INFO] "} }

// Note adds a line of our own, after ending any unfinished line of output.
func (t *Transcript) Note(text string) {
	t.flush()
	_, _ = io.WriteString(t.out, t.prefix()+display.Line(text)+"\n")
}

// Write logs the complete lines in p with a single write. An unfinished line is logged after a short wait. Write
// accepts any bytes, and never fails.
func (t *Transcript) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	prefix := t.prefix() + "\t"
	t.batch = t.batch[:0]
	for line := range bytes.Lines(p) {
		t.partial = append(t.partial, line...)
		if text, whole := bytes.CutSuffix(t.partial, []byte("\n")); whole || len(text) >= maxLine {
			t.batch = append(t.batch, prefix...)
			t.batch = append(t.batch, text...)
			t.batch = append(t.batch, '\n')
			t.partial = t.partial[:0]
		}
	}
	if len(t.batch) > 0 {
		_, _ = t.out.Write(t.batch)
	}
	// Flush an unfinished line soon: a prompt without a newline is often the clue to why a command hangs.
	if len(t.partial) > 0 && t.timer == nil {
		t.timer = time.AfterFunc(unfinishedWait, t.flush)
	} else if len(t.partial) > 0 && len(t.batch) > 0 {
		t.timer.Reset(unfinishedWait)
	}
	return len(p), nil
}

func (t *Transcript) flush() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.timer != nil {
		t.timer.Stop()
		t.timer = nil
	}
	if len(t.partial) > 0 {
		_, _ = fmt.Fprintf(t.out, "%s\t%s\n", t.prefix(), t.partial)
		t.partial = t.partial[:0]
	}
}

func (t *Transcript) prefix() string { return time.Now().Format(timeLayout) + t.tag }
