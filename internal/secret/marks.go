package secret

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"slices"
)

// maxMarks limits the number of marks, to keep searches fast. The oldest marks are dropped first.
const maxMarks = 256

// Marks is a list of marks. A mark is a salted fingerprint of a secret value: it can find the value in other data, but
// does not contain it.
//
// Marks let a process mask values that it has not read itself, such as the value in a file from before a rotation, or a
// value passed down by the run that started the process.
type Marks []Mark

// Mark is the fingerprint of one value. It is stored as JSON.
type Mark struct {
	// Length and Sum are the count and the 8-bit sum of the value's bytes. They let a search skip hashing at most
	// positions.
	Length int  `json:"length"`
	Sum    byte `json:"sum"`

	Salt []byte `json:"salt"`
	Hash []byte `json:"hash"`
}

// With returns marks plus a mark for each of the values, both as it is and escaped for JSON. It skips values that are
// very short or already marked. added is true if any mark is new.
func (marks Marks) With(values []Value) (_ Marks, added bool) {
	marks = slices.Clip(marks) // don't append to the caller's array
	for _, value := range values {
		for _, form := range []string{value.Reveal(), inPythonJSON(value.Reveal())} {
			text := []byte(form)
			sum := sumOf(text)
			recognises := func(m Mark) bool { return m.Sum == sum && m.matches(text) }
			if len(text) < minLength || slices.ContainsFunc(marks, recognises) {
				continue
			}
			salt := []byte(rand.Text())
			marks = append(marks, Mark{len(text), sum, salt, saltedHash(salt, text)})
			added = true
		}
	}
	return marks[max(0, len(marks)-maxMarks):], added
}

// Without returns a copy of marks without those that match any of the values.
func (marks Marks) Without(values []Value) Marks {
	return slices.DeleteFunc(slices.Clone(marks), func(m Mark) bool {
		return slices.ContainsFunc(values, func(v Value) bool {
			return m.matches([]byte(v.Reveal())) || m.matches([]byte(inPythonJSON(v.Reveal())))
		})
	})
}

// Find searches data for the marked values, and returns those that it finds.
func (marks Marks) Find(data []byte) []Value {
	var values []Value
	for _, m := range marks {
		text, found := m.find(data)
		if !found {
			continue
		}
		values = append(values, NewValue(text))
		var unescaped string
		if json.Unmarshal([]byte(`"`+text+`"`), &unescaped) == nil && unescaped != text {
			values = append(values, NewValue(unescaped))
		}
	}
	return values
}

func (m Mark) find(data []byte) (text string, found bool) {
	if m.Length <= 0 || m.Length > len(data) {
		return "", false
	}
	sum := sumOf(data[:m.Length-1])
	for start, end := 0, m.Length; end <= len(data); start, end = start+1, end+1 {
		sum += data[end-1]
		if sum == m.Sum && m.matches(data[start:end]) {
			return string(data[start:end]), true
		}
		sum -= data[start]
	}
	return "", false
}

func (m Mark) matches(text []byte) bool {
	return len(text) == m.Length && bytes.Equal(saltedHash(m.Salt, text), m.Hash)
}

func sumOf(text []byte) (sum byte) {
	for _, b := range text {
		sum += b
	}
	return sum
}

func saltedHash(salt, text []byte) []byte {
	hash := sha256.Sum256(slices.Concat(salt, text))
	return hash[:8]
}
