// Package secret resolves the references to secrets in Metadata, and masks the values in logs and other output.
//
// Everything that is parsed, stored or journalled holds references. A value takes
// the place of one only as it goes into a file, an environment or a request.
package secret

import (
	"fmt"
	"io"
)

// Mask stands in for a value.
const Mask = "****"

// Value is text that can't be printed or encoded by accident.
type Value struct {
	// A function, since fmt and encoders look into unexported fields, and follow pointers.
	reveal func() string
}

// NewValue hides text.
func NewValue(text string) Value { return Value{func() string { return text }} }

// Reveal returns the text.
func (v Value) Reveal() string {
	if v.reveal == nil {
		return ""
	}
	return v.reveal()
}

// String returns [Mask].
func (Value) String() string { return Mask }

// Format prints [Mask], whatever the verb.
func (Value) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, Mask) }

// MarshalText returns [Mask], for JSON and the like.
func (Value) MarshalText() ([]byte, error) { return []byte(Mask), nil }
