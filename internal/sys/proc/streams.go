package proc

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"sync"
	"time"
)

// streams holds the pipes between us and one command. They must be pipes because a command may reopen /dev/stderr,
// which would truncate a file and would fail on a socket.
type streams struct {
	childEnds []*os.File
	stdin     *os.File
	outputs   []*output
}

type output struct {
	pipe   *os.File
	closed chan struct{}
}

type nopCloser struct{ io.Writer }

func (nopCloser) Close() error { return nil }

// output returns the write end of a new pipe. A goroutine copies from the pipe into to, and closes to at the end.
func (s *streams) output(to io.WriteCloser, user *User) (*os.File, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	if user != nil {
		_ = w.Chown(int(user.Uid), int(user.Gid)) // or that user could not reopen it
	}
	o := &output{r, make(chan struct{})}
	s.childEnds = append(s.childEnds, w)
	s.outputs = append(s.outputs, o)
	go func() {
		defer close(o.closed)
		defer to.Close()
		// Most commands print little or nothing, so allocate io.Copy's large buffer only after the first KiB.
		if _, err := io.CopyN(to, r, 1<<10); err == nil {
			_, _ = io.Copy(to, struct{ io.Reader }{r})
		}
	}()
	return w, nil
}

func (s *streams) input(data []byte) (*os.File, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	s.childEnds = append(s.childEnds, r)
	s.stdin = w
	go func() {
		_, _ = w.Write(data) // the command need not read it
		_ = w.Close()
	}()
	return r, nil
}

func (s *streams) closeChildEnds() {
	for _, f := range s.childEnds {
		_ = f.Close()
	}
}

// wait waits up to limit for every output to be closed, and reports whether they were.
func (s *streams) wait(ctx context.Context, limit time.Duration) bool {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	for _, o := range s.outputs {
		select {
		case <-o.closed:
		case <-ctx.Done():
			return false
		}
	}
	return true
}

// abandon hands the output pipes to a process that discards what it reads, and outlives us. Without a reader, a daemon
// that still holds the pipes would die of SIGPIPE at its next write.
func (s *streams) abandon() {
	for _, o := range s.outputs {
		o.stopReading()
		reader := newDrain()
		reader.Stdin = o.pipe
		if err := reader.Start(); err == nil {
			go func() { _ = reader.Wait() }()
		}
	}
}

func (s *streams) close() {
	if s.stdin != nil {
		_ = s.stdin.Close()
	}
	for _, o := range s.outputs {
		_ = o.pipe.Close()
	}
}

const (
	tailLines = 20
	tailBytes = 8 << 10
)

// tail keeps the end of a command's output.
type tail struct {
	onWrite func()

	mu   sync.Mutex
	data []byte
}

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.data = append(t.data, p[max(len(p)-tailBytes, 0):]...)
	if extra := len(t.data) - tailBytes; extra > 0 {
		t.data = append(t.data[:0], t.data[extra:]...)
	}
	if t.onWrite != nil {
		t.onWrite()
	}
	return len(p), nil
}

func (t *tail) lines() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	text := strings.TrimRight(strings.ReplaceAll(string(t.data), "\r\n", "\n"), "\n")
	if text == "" {
		return nil
	}
	lines := strings.Split(text, "\n")
	return lines[max(len(lines)-tailLines, 0):]
}

// Capture is a writer for [Command.Stdout] that collects up to Limit bytes.
type Capture struct {
	Limit    int
	data     bytes.Buffer
	overflow bool
}

// ErrTooLong means that a command printed more than a [Capture]'s limit.
var ErrTooLong = errors.New("too much output")

func (c *Capture) Write(p []byte) (int, error) {
	c.overflow = c.overflow || c.data.Len()+len(p) > c.Limit
	if !c.overflow {
		c.data.Write(p)
	}
	return len(p), nil
}

// Bytes returns the collected output, or [ErrTooLong] if it exceeded the limit.
func (c *Capture) Bytes() ([]byte, error) {
	if c.overflow {
		return nil, ErrTooLong
	}
	return c.data.Bytes(), nil
}
