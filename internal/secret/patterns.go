package secret

import (
	"encoding/binary"
	"sync/atomic"

	iradix "github.com/hashicorp/go-immutable-radix/v2"
)

// patterns is a set of strings to mask. A search costs the same however many there are. A copy is a snapshot, which
// later additions don't affect. The zero value is an empty set.
//
// The Aho-Corasick libraries don't fit. They can't report a partial match at the end of the data, which a stream needs,
// and they must be rebuilt for each addition.
type patterns struct {
	// Patterns in long match anywhere. Those in words are shorter than minLength, and match only as whole words.
	long, words tree
	longest     int
	// starts and startsWord are quick filters that rule out nearly every position without searching the trees.
	starts     *starts
	startsWord [256]bool
}

func (p *patterns) empty() bool { return p.long.Tree == nil && p.words.Tree == nil }

func (p *patterns) add(text string) {
	if p.starts == nil {
		p.starts = &starts{}
	}
	if len(text) < minLength {
		p.words.add(text)
		p.startsWord[text[0]] = true
		return
	}
	p.long.add(text)
	p.longest = max(p.longest, len(text))
	p.starts.add([]byte(text[:minLength]))
}

// match returns the length of the longest pattern at the start of data, or 0. open is true if more data could change
// the answer. The caller sets afterWord if a letter or digit comes just before data.
func (p *patterns) match(data []byte, afterWord bool) (length int, open bool) {
	if len(data) < minLength || p.starts.has(data) {
		length, open = p.long.longestAt(data), len(data) < p.longest && p.long.continues(data)
	}
	if afterWord || !p.startsWord[data[0]] {
		return length, open
	}
	word := p.words.longestAt(data)
	// Whether a word at the very end of the data matches depends on the next byte.
	open = open || word == len(data) || len(data) < minLength && p.words.continues(data)
	for word > 0 && word < len(data) && isAlphanumeric(data[word]) {
		word = p.words.longestAt(data[:word-1])
	}
	return max(length, word), open
}

// skip returns how many bytes at the start of data are sure to start no pattern.
func (p *patterns) skip(data []byte) int {
	starts, rest := p.starts, data
	for len(rest) >= minLength && !starts.has(rest) && !p.startsWord[rest[0]] {
		rest = rest[1:]
	}
	return len(data) - len(rest)
}

func isAlphanumeric(c byte) bool {
	return '0' <= c && c <= '9' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
}

// tree is a set of strings that can be searched by prefix.
type tree struct{ *iradix.Tree[struct{}] }

func (t *tree) add(text string) {
	if t.Tree == nil {
		t.Tree = iradix.New[struct{}]()
	}
	// Most forms of a value are the same text, and even then Insert would copy its path through the tree.
	if _, known := t.Get([]byte(text)); !known {
		t.Tree, _, _ = t.Insert([]byte(text), struct{}{})
	}
}

// longestAt returns the length of the longest text that data starts with, or 0.
func (t *tree) longestAt(data []byte) int {
	if t.Tree == nil {
		return 0
	}
	text, _, _ := t.Root().LongestPrefix(data)
	return len(text)
}

// continues reports whether data is a proper prefix of any string in the tree.
func (t *tree) continues(data []byte) (found bool) {
	if t.Tree != nil {
		t.Root().WalkPrefix(data, func(text []byte, _ struct{}) (stop bool) {
			found = len(text) > len(data)
			return found
		})
	}
	return found
}

// starts is a bit set, indexed by a hash of each long pattern's first four bytes. Snapshots can share it, because an
// extra bit only costs a needless search.
type starts [1 << (startBits - 5)]atomic.Uint32

const startBits = 19

func (s *starts) add(data []byte) {
	word, bit := s.locate(data)
	word.Or(bit)
}

func (s *starts) has(data []byte) bool {
	word, bit := s.locate(data)
	return word.Load()&bit != 0
}

func (s *starts) locate(data []byte) (word *atomic.Uint32, bit uint32) {
	const goldenRatio = 0x9E3779B1
	hash := binary.LittleEndian.Uint32(data) * goldenRatio >> (32 - startBits)
	return &s[hash/32], 1 << (hash % 32)
}
