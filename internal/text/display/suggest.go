package display

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/hbollon/go-edlib"
)

// DidYouMean returns `; did you mean "x"?` for the candidate closest to word, or "" if none is close.
func DidYouMean(word string, candidates []string) string {
	var best string
	bestDistance := min(len(word)/3, 3) + 1
	letters := countLetters(word)
	for _, candidate := range candidates {
		// The edit distance costs the product of the two lengths, so rule out what we can first.
		if gap := len(word) - len(candidate); max(gap, -gap) >= bestDistance || len(word) > 200 {
			continue
		}
		if letters.fewestEdits(candidate) >= bestDistance {
			continue
		}
		distance := edlib.OSADamerauLevenshteinDistance(strings.ToLower(word), strings.ToLower(candidate))
		if distance < bestDistance {
			best = candidate
			bestDistance = distance
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf("; did you mean %q?", best)
}

// letterCounts is how often each letter occurs in a word, ignoring case. Non-ASCII letters share slots with ASCII ones.
type letterCounts struct {
	each  [128]uint8
	total int
}

func countLetters(word string) (c letterCounts) {
	for _, r := range word {
		c.each[unicode.ToLower(r)%128]++
		c.total++
	}
	return c
}

// fewestEdits returns a cheap lower bound on the edit distance to other. Each letter that only one of the words has
// needs an edit.
func (c letterCounts) fewestEdits(other string) int {
	extra := 0
	for _, r := range other {
		if left := &c.each[unicode.ToLower(r)%128]; *left > 0 {
			*left--
			c.total--
		} else {
			extra++
		}
	}
	return max(extra, c.total)
}
