package hup

import "unique"

// jsonText is a stored value. It is interned, since the hooks on one resource tend to hold the same large one.
// The zero jsonText is no value.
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
