package initconfig

import (
	"slices"

	"example.com/cfn-bootstrap/initconfig/document"
)

// Severity is how serious a [Diagnostic] is.
type Severity string

// The severities. An Error stops a run before it changes anything. A Warning or a Note is only reported.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
	Note    Severity = "note"
)

// CodeUnresolved is the [Diagnostic] code for a value that depends on a template input that was not supplied.
const CodeUnresolved = "unresolved"

// Diagnostic is one problem found in the Metadata. Its message never contains file content or a credential.
type Diagnostic struct {
	Severity Severity
	// Code identifies the kind of problem for programs, such as "unknown-key".
	Code string
	Pos  document.Pos
	// Path is the chain of keys that leads to the value, such as config.files["/etc/motd"].mode.
	Path    string
	Message string
}

// String returns "file:line:column: severity: path: message", leaving out the parts that are empty.
func (d Diagnostic) String() string {
	return join(d.Pos.String(), join(string(d.Severity), join(d.Path, d.Message)))
}

// Text is like [Diagnostic.String] but leaves out the severity, for a log that prints its own level.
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
