// Package textfile reads text the way editors really save it.
package textfile

import (
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode removes a byte order mark, and converts what that marks as UTF-16 to UTF-8.
// Other bytes stay as they are, so that the caller can say where they are invalid.
func Decode(data []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return text, err
}
