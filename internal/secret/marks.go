package secret

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"slices"
)

// maxMarks keeps a search quick. The oldest marks go first.
const maxMarks = 256

// Marks recognise values without holding them. With marks, a process can mask a value that it has not read itself:
// one that is in a file from before a rotation, or one that the run which started it has handed over.
type Marks []Mark

// Mark recognises one value. It is stored as JSON.
type Mark struct {
	// Length and Sum, of the value's bytes, spare a search from hashing at every position.
	Length int  `json:"length"`
	Sum    byte `json:"sum"`

	Salt []byte `json:"salt"`
	Hash []byte `json:"hash"`
}

// With returns marks that also recognise the values, as they are and inside a JSON string, and whether any is new.
func (marks Marks) With(values []Value) (_ Marks, added bool) {
	marks = slices.Clip(marks) // the caller's stay as they are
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

// Without returns the marks that recognise none of the values.
func (marks Marks) Without(values []Value) Marks {
	return slices.DeleteFunc(slices.Clone(marks), func(m Mark) bool {
		return slices.ContainsFunc(values, func(v Value) bool {
			return m.matches([]byte(v.Reveal())) || m.matches([]byte(inPythonJSON(v.Reveal())))
		})
	})
}

// Find returns the marked values that are in data.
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
