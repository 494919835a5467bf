package options_test

import (
	"fmt"
	"strings"
	"testing"

	"example.com/cfn-bootstrap/internal/format/options"
)

func TestScan(t *testing.T) {
	p := (&options.Program{Name: "p"}).Init()
	p.BoolP("verbose", "v", false, "")
	p.StringP("stack", "s", "", "")
	p.Freeze()
	count := p.Int("count", 7, "")
	var got []string
	args := strings.Fields("-vs x --count ? a --nope --sta=y -- -b")
	for _, item := range p.Scan(args, func(value string) bool { return value != "?" }) {
		got = append(got, fmt.Sprint(item))
	}
	const want = "{verbose true 0 1 true <nil>} {stack x 0 1 true <nil>} {count ? 2 3 false <nil>} " +
		"{ a 4 4 false <nil>} {  5 5 false no such option: --nope} {stack y 6 6 true <nil>} { -b 8 8 false <nil>}"
	if strings.Join(got, " ") != want || *count != 7 {
		t.Errorf("got %s, with the count %d", got, *count)
	}
}
