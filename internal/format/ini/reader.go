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

// Add merges a file's content into c, and reports whether it parsed. It records syntax errors and repeats as problems.
func (r *Reader) Add(c *Config, file string, data []byte) bool {
	known := len(c.Repeats)
	err := c.Read(file, data)
	if err != nil {
		r.fail(file, err)
	}
	for _, pos := range c.Repeats[known:] {
		r.Report(initconfig.Warning, "repeat", pos,
			"this key or section is repeated in the file; the last value wins, but AWS's tools would refuse to start")
	}
	return err == nil
}

// Get returns a key's expanded value. The result is false if the key is absent, or if it can't be expanded, which is
// recorded as a problem.
func (r *Reader) Get(s *Section, key string) (Value, bool) {
	v, err := s.Get(key)
	if err != nil {
		r.fail("", err)
	}
	return v, err == nil && s.Raw(key) != nil
}

// Text returns a key's expanded value without surrounding white space, or "" if it has none.
func (r *Reader) Text(s *Section, key string) string {
	v, _ := r.Get(s, key)
	return strings.TrimSpace(v.Text)
}

// Bool returns a key's value, read as one of configparser's words for true and false. It returns fallback if the value
// is absent or empty, and also, with a warning, if it is any other word.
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

// WarnOfMisspellings warns of keys that are close to a known one. Other unknown keys are allowed, since %(key)s
// may refer to them.
func (r *Reader) WarnOfMisspellings(s *Section, known ...string) {
	for _, key := range s.Keys() {
		if hint := display.DidYouMean(key, known); hint != "" && !slices.Contains(known, key) {
			r.Report(initconfig.Warning, "unknown-key", s.Raw(key).Pos, "unknown key %q, ignored%s", key, hint)
		}
	}
}

// WarnOfComments warns if the value of one of the keys ends in what looks like a comment. configparser keeps that
// as part of the value.
func (r *Reader) WarnOfComments(s *Section, keys ...string) {
	for _, key := range keys {
		if v := s.Raw(key); v != nil && trailingComment.MatchString(v.Text) {
			r.Report(initconfig.Warning, "doubtful-value", v.Pos,
				"the comment after %s is taken as part of its value; give it a line of its own", key)
		}
	}
}

var trailingComment = regexp.MustCompile(`[ \t][#;]`)

// Duration parses a duration such as 90s, or a whole number of the given unit, and reports whether text parsed.
// Zero and negative values parse, so the caller must check the range.
func Duration(text string, unit time.Duration) (time.Duration, bool) {
	// A number of minutes that fits in 26 bits can't overflow a time.Duration.
	if n, err := strconv.ParseInt(text, 10, 26); err == nil {
		return time.Duration(n) * unit, true
	}
	d, err := time.ParseDuration(text)
	return d, err == nil
}
