// Package textfile decodes text files that an editor has saved with a byte order mark or as UTF-16.
package textfile

import (
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode removes a byte order mark, and converts the text to UTF-8 if the mark says that it is UTF-16. Invalid UTF-8 is
// left as it is, so that the caller can report its position.
func Decode(data []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return text, err
}
