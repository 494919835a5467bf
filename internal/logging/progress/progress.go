// Package progress shows that a run is still working. On a terminal, it draws a status line. In the log, it reports on
// long downloads, and warns about a step that has gone silent.
package progress

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/sirupsen/logrus"
	"golang.org/x/term"

	"example.com/cfn-bootstrap/internal/text/display"
)

const (
	silence   = time.Minute
	tick      = 250 * time.Millisecond
	clearLine = "\r\x1b[K"
)

// Monitor shows the progress of one step at a time. Write messages for stderr through it, so that they don't run into
// the status line. It is safe for concurrent use.
type Monitor struct {
	out io.Writer
	// width returns the terminal's width, or 0 if out is not a terminal.
	width func() int

	mu                  sync.Mutex
	step                fmt.Stringer
	downloads           []*Download
	began, lastActivity time.Time
	warnAfter           time.Duration
	shown               bool
}

// New returns a monitor that writes to stderr. It draws a status line only if stderr is a terminal.
func New(stderr *os.File) *Monitor {
	m := &Monitor{out: stderr, width: func() int { return 0 }}
	if fd := int(stderr.Fd()); term.IsTerminal(fd) && os.Getenv("TERM") != "dumb" {
		m.width = func() int {
			if width, _, err := term.GetSize(fd); err == nil && width > 0 {
				return width
			}
			return 80
		}
	}
	return m
}

// Watch starts a goroutine that updates the status line, and logs download progress and silent steps. Call stop to end
// it.
func (m *Monitor) Watch(log logrus.FieldLogger) (stop func()) {
	done := make(chan struct{})
	ticker := time.NewTicker(tick)
	var watching sync.WaitGroup
	watching.Go(func() {
		for {
			select {
			case <-done:
				return
			case <-ticker.C:
				for _, line := range m.sampleDownloads() {
					log.Info(line)
				}
				m.draw()
				if step, quiet, due := m.nextWarning(); due {
					log.Warnf("still waiting for %s, which has been silent for %v", step, quiet)
				}
			}
		}
	})
	return func() {
		ticker.Stop()
		close(done)
		watching.Wait()
		m.Begin(nil)
	}
}

// draw brings the status line up to date.
func (m *Monitor) draw() {
	m.mu.Lock()
	defer m.mu.Unlock()
	width := m.width()
	elapsed := time.Since(m.began)
	if m.step == nil || width == 0 || elapsed < tick {
		return
	}
	text := fmt.Sprintf("[%v] ", elapsed.Truncate(time.Second))
	if all := m.allDownloads(); all.done > 0 {
		text += all.String() + ": "
	}
	line := []rune(display.Line(text + m.step.String()))
	_, _ = io.WriteString(m.out, clearLine+string(line[:min(len(line), width-1)]))
	m.shown = true
}

// nextWarning reports whether a warning about a silent step is due. If so, it doubles the threshold for the next one.
func (m *Monitor) nextWarning() (step fmt.Stringer, quiet time.Duration, due bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	quiet = time.Since(m.lastActivity)
	due = m.step != nil && quiet >= m.warnAfter
	if due {
		m.warnAfter *= 2
	}
	return m.step, quiet.Truncate(time.Second), due
}

// Begin sets the current step and restarts the clock. A nil step means that none is running.
func (m *Monitor) Begin(step fmt.Stringer) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.clear()
	m.step = step
	m.began = time.Now()
	m.lastActivity = m.began
	m.warnAfter = silence
}

// Alive records that the current step has shown activity, which postpones the warning about silence.
func (m *Monitor) Alive() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.lastActivity = time.Now()
	m.warnAfter = silence
}

// Write clears the status line, and writes p to stderr.
func (m *Monitor) Write(p []byte) (int, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.clear()
	return m.out.Write(p)
}

func (m *Monitor) clear() {
	if m.shown {
		_, _ = io.WriteString(m.out, clearLine)
		m.shown = false
	}
}
