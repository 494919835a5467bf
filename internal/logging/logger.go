package logging

import (
	"fmt"
	"io"
	"strings"

	"github.com/sirupsen/logrus"

	"example.com/cfn-bootstrap/internal/secret"
	"example.com/cfn-bootstrap/internal/text/display"
)

const timeLayout = "2006-01-02 15:04:05,000"

// NewLogger returns a logger that writes to file, and repeats warnings and errors on stderr, prefixed with the
// program's name. If file is nil, it writes only the warnings and errors.
func NewLogger(file *File, stderr io.Writer, program string, verbose bool) *logrus.Logger {
	log := logrus.New()
	log.SetOutput(io.Discard)
	log.SetFormatter(nullFormatter{})
	log.AddHook(router{file, stderr, program})
	if verbose {
		log.SetLevel(logrus.DebugLevel)
	}
	return log
}

// Redact makes a logger from [NewLogger] mask secrets in every message.
func Redact(log *logrus.Logger, redactor *secret.Redactor) {
	hooks := logrus.LevelHooks{}
	hooks.Add(masker{redactor})
	for level, later := range log.Hooks {
		hooks[level] = append(hooks[level], later...)
	}
	log.ReplaceHooks(hooks)
}

type masker struct{ redactor *secret.Redactor }

func (masker) Levels() []logrus.Level { return logrus.AllLevels }

func (m masker) Fire(e *logrus.Entry) error {
	e.Message = m.redactor.Message(e.Message)
	return nil
}

// NewStreamLogger returns a logger that writes to out without timestamps, for a stream that adds its own, like
// Lambda's.
func NewStreamLogger(out io.Writer) *logrus.Logger {
	log := logrus.New()
	log.SetOutput(out)
	log.SetFormatter(streamFormatter{})
	return log
}

type streamFormatter struct{}

func (streamFormatter) Format(e *logrus.Entry) ([]byte, error) {
	return fmt.Appendf(nil, "[%s] %s\n", strings.ToUpper(e.Level.String()), display.Indented(e.Message)), nil
}

// nullFormatter produces no output. The router hook does the writing, because only it knows whether a line has already
// gone to stderr.
type nullFormatter struct{}

func (nullFormatter) Format(*logrus.Entry) ([]byte, error) { return nil, nil }

type router struct {
	file    *File
	stderr  io.Writer
	program string
}

func (router) Levels() []logrus.Level { return logrus.AllLevels }

func (r router) Fire(e *logrus.Entry) error {
	text := display.Indented(e.Message)
	level := e.Level.String()
	urgent := e.Level <= logrus.WarnLevel
	if r.file != nil {
		prefix := e.Time.Format(timeLayout) + " [" + strings.ToUpper(level) + "] "
		line := []byte(prefix + strings.ReplaceAll(text, "\n", "\n"+prefix) + "\n")
		written := r.file.tryWrite(line)
		if !written && !urgent {
			_, _ = r.file.Fallback.Write(line)
		}
	}
	if urgent {
		fmt.Fprintf(r.stderr, "%s: %s: %s\n", r.program, level, text)
	}
	return nil
}
