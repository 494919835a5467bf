// Package progress shows that a run is alive: on a terminal with a status line,
// and in the log by following long downloads and naming a step that has gone silent.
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

// Monitor watches one step at a time. It is also the writer for stderr,
// so that messages don't run into the status line.
type Monitor struct {
	out io.Writer
	// width returns the terminal's, or 0 if there is none.
	width func() int

	mu                  sync.Mutex
	step                fmt.Stringer
	downloads           []*Download
	began, lastActivity time.Time
	warnAfter           time.Duration
	shown               bool
}

// New returns a monitor on a stream that may be a terminal.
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

// Watch keeps the status line current, and logs downloads and silences, until stop is called.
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

// nextWarning reports whether the step has been silent for long enough, and if so doubles the wait.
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

// Begin starts on a step, or on none.
func (m *Monitor) Begin(step fmt.Stringer) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.clear()
	m.step = step
	m.began = time.Now()
	m.lastActivity = m.began
	m.warnAfter = silence
}

// Alive notes a sign of life.
func (m *Monitor) Alive() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.lastActivity = time.Now()
	m.warnAfter = silence
}

// Write writes a message.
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
