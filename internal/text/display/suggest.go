package display

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/hbollon/go-edlib"
)

// DidYouMean returns `; did you mean "x"?` for the closest candidate, or nothing if none is close.
func DidYouMean(word string, candidates []string) string {
	var best string
	bestDistance := min(len(word)/3, 3) + 1
	letters := countLetters(word)
	for _, candidate := range candidates {
		// Comparing takes time in proportion to the product of the lengths.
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

// letterCounts is how often a word has each letter, in any case. Letters outside ASCII share the places.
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

// fewestEdits is a quick lower bound on the distance to another word: each letter that only one has takes an edit.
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
