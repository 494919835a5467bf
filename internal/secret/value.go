// Package secret resolves the secret references in Metadata, and masks the values in logs and other output. [Resolver]
// reads values, [Value] carries them, and [Redactor] masks them.
//
// Everything that is parsed, stored or journalled holds references. A reference is replaced with its value only when it
// is written to a file, an environment or a request.
package secret

import (
	"fmt"
	"io"
)

// Mask is the text that is printed in place of a secret value.
const Mask = "****"

// Value holds secret text so that it can't be printed or encoded by accident. The zero Value is the empty string.
type Value struct {
	// reveal is a function because fmt and encoders can read unexported fields and follow pointers.
	reveal func() string
}

// NewValue wraps text in a Value.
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
