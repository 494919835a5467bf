package ini

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/internal/text/display"
)

// Reader parses files and values, and collects their problems.
type Reader struct{ Problems []initconfig.Diagnostic }

// Report adds a problem.
func (r *Reader) Report(severity initconfig.Severity, code string, pos document.Pos, format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	r.Problems = append(r.Problems, initconfig.Diagnostic{Severity: severity, Code: code, Pos: pos, Message: message})
}

func (r *Reader) fail(file string, err error) {
	pos, message := document.Pos{File: file}, err.Error()
	if syntax, ok := errors.AsType[*document.Error](err); ok {
		pos, message = syntax.Pos, syntax.Message
	}
	r.Report(initconfig.Error, "syntax", pos, "%s", message)
}

// Add reads a file's content into c, and reports whether it parsed.
func (r *Reader) Add(c *Config, file string, data []byte) bool {
	known := len(c.Repeats)
	err := c.Read(file, data)
	if err != nil {
		r.fail(file, err)
	}
	for _, pos := range c.Repeats[known:] {
		r.Report(initconfig.Warning, "repeat", pos,
			"this file has given this already; the last value wins, where AWS's tools refuse to start")
	}
	return err == nil
}

// Get returns a key's value, and whether it has one.
func (r *Reader) Get(s *Section, key string) (Value, bool) {
	v, err := s.Get(key)
	if err != nil {
		r.fail("", err)
	}
	return v, err == nil && s.Raw(key) != nil
}

// Text returns a key's text, or nothing.
func (r *Reader) Text(s *Section, key string) string {
	v, _ := r.Get(s, key)
	return strings.TrimSpace(v.Text)
}

// Bool reads one of configparser's words for true and false.
func (r *Reader) Bool(s *Section, key string, fallback bool) bool {
	switch v, _ := r.Get(s, key); strings.ToLower(v.Text) {
	case "1", "yes", "true", "on":
		return true
	case "0", "no", "false", "off":
		return false
	case "":
	default:
		r.Report(initconfig.Warning, "doubtful-value", v.Pos, "%s must be true or false; taken as %v", key, fallback)
	}
	return fallback
}

// Misspellings warns of keys that are close to a known one. Others may be there for %(key)s.
func (r *Reader) Misspellings(s *Section, known ...string) {
	for _, key := range s.Keys() {
		if hint := display.DidYouMean(key, known); hint != "" && !slices.Contains(known, key) {
			r.Report(initconfig.Warning, "unknown-key", s.Raw(key).Pos, "unknown key %q, ignored%s", key, hint)
		}
	}
}

// Comments warns of what looks like a comment after the values of keys, and is part of them.
func (r *Reader) Comments(s *Section, keys ...string) {
	for _, key := range keys {
		if v := s.Raw(key); v != nil && trailingComment.MatchString(v.Text) {
			r.Report(initconfig.Warning, "doubtful-value", v.Pos,
				"the comment after %s is taken as part of its value; give it a line of its own", key)
		}
	}
}

var trailingComment = regexp.MustCompile(`[ \t][#;]`)

// Duration reads a duration such as 90s, or a whole number of the given unit.
func Duration(text string, unit time.Duration) (time.Duration, bool) {
	if n, err := strconv.ParseInt(text, 10, 26); err == nil {
		return time.Duration(n) * unit, true
	}
	d, err := time.ParseDuration(text)
	return d, err == nil
}
