package initconfig

import (
	"slices"

	"example.com/cfn-bootstrap/initconfig/document"
)

// Severity says what a problem does to a run.
type Severity string

// An error stops a run before it changes anything. The others don't.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
	Note    Severity = "note"
)

// CodeUnresolved marks a value that depends on an input that was not supplied.
const CodeUnresolved = "unresolved"

// Diagnostic is one problem. Its message never holds file content or a credential.
type Diagnostic struct {
	Severity Severity
	// Code names the kind of problem, for programs: "unknown-key", for one.
	Code string
	Pos  document.Pos
	// Path leads to the value, as in config.files["/etc/motd"].mode.
	Path    string
	Message string
}

// String returns "file:line:column: severity: path: message", without the parts that it lacks.
func (d Diagnostic) String() string {
	return join(d.Pos.String(), join(string(d.Severity), join(d.Path, d.Message)))
}

// Text is [Diagnostic.String] without the severity, for a log that has its own.
func (d Diagnostic) Text() string { return join(d.Pos.String(), join(d.Path, d.Message)) }

func join(prefix, text string) string {
	if prefix == "" {
		return text
	}
	return prefix + ": " + text
}

// HasErrors reports whether any of the diagnostics is an error.
func HasErrors(diagnostics []Diagnostic) bool {
	return slices.ContainsFunc(diagnostics, func(d Diagnostic) bool { return d.Severity == Error })
}
