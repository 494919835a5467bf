package display

import (
	"strings"
	"testing"

	"github.com/hbollon/go-edlib"
	"pgregory.net/rapid"
)

func TestHint(t *testing.T) {
	for word, want := range map[string]string{
		"onwer":    `; did you mean "owner"?`, // a swap is one edit
		"MODE":     `; did you mean "mode"?`,
		"sourcess": `; did you mean "sources"?`,
		"servces":  `; did you mean "services"?`,
		"made-up":  "",
		"id":       "", // too short to tell
		"":         "",
	} {
		if got := DidYouMean(word, []string{"source", "sources", "services", "owner", "mode", "uid"}); got != want {
			t.Errorf("%q: got %q, want %q", word, got, want)
		}
	}
}

func TestFewestEditsIsALowerBound(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		word := rapid.StringOf(rapid.RuneFrom([]rune("abAiIéÉİ1")))
		a, b := word.Draw(t, "a"), word.Draw(t, "b")
		distance := edlib.OSADamerauLevenshteinDistance(strings.ToLower(a), strings.ToLower(b))
		if bound := countLetters(a).fewestEdits(b); len(a) <= 200 && bound > distance {
			t.Errorf("the bound is %d, but the distance only %d", bound, distance)
		}
	})
}
