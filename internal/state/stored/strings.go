package stored

import (
	"encoding/json"
	"unicode/utf8"
)

// Strings is a list of strings, such as a command line, that is stored byte for byte.
// JSON would damage text that isn't UTF-8, so such an item is stored as an object that holds its bytes in base64.
type Strings []string

type rawString struct {
	Bytes []byte `json:"base64"`
}

// MarshalJSON implements [json.Marshaler].
func (s Strings) MarshalJSON() ([]byte, error) {
	items := make([]any, len(s))
	for i, text := range s {
		items[i] = text
		if !utf8.ValidString(text) {
			items[i] = rawString{[]byte(text)}
		}
	}
	return json.Marshal(items)
}

// UnmarshalJSON implements [json.Unmarshaler].
func (s *Strings) UnmarshalJSON(data []byte) error {
	var items []json.RawMessage
	if err := json.Unmarshal(data, &items); err != nil {
		return err
	}
	*s = make(Strings, len(items))
	for i, item := range items {
		var raw rawString
		if json.Unmarshal(item, &raw) == nil {
			(*s)[i] = string(raw.Bytes)
		} else if err := json.Unmarshal(item, &(*s)[i]); err != nil {
			return err
		}
	}
	return nil
}
