package hup

import "unique"

// jsonText is the JSON of a stored value. It is interned, because the hooks on one resource often hold the same large
// value. The zero jsonText means no value.
type jsonText struct{ handle unique.Handle[string] }

func newJSONText(text string) jsonText { return jsonText{unique.Make(text)} }

func (j *jsonText) UnmarshalJSON(data []byte) error {
	*j = newJSONText(string(data))
	return nil
}

func (j jsonText) text() string {
	if j == (jsonText{}) {
		return ""
	}
	return j.handle.Value()
}
