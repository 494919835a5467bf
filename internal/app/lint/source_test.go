package lint

import (
	"slices"
	"testing"

	"example.com/cfn-bootstrap/initconfig/document"
)

func TestColumnsCountCharacters(t *testing.T) {
	const text = "aé😀b\n\n€c"
	s := newSource([]byte(text))
	pos := document.Pos{Line: 1, Column: 1}
	for offset, r := range text {
		if got := s.position(offset, document.Pos{}); got != pos || s.offset(pos) != offset {
			t.Errorf("offset %d is at %#v, and %#v at offset %d", offset, got, pos, s.offset(pos))
		}
		pos.Column++
		if r == '\n' {
			pos = document.Pos{Line: pos.Line + 1, Column: 1}
		}
	}
}

func TestAlignerTakesOffsetsInAnyOrder(t *testing.T) {
	a := aligner{written: `x: "a\n  \u00e9 b"`, value: "a\né b", start: len(`x: "`), quote: '"'}
	var got []int
	for _, offset := range []int{2, 2, 5, 0, 5, 1} {
		got = append(got, a.align(offset))
	}
	if want := []int{9, 9, 16, 4, 16, 9}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
