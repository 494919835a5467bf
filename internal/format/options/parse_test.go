package options

import (
	"fmt"
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	for line, want := range map[string]string{
		"-vsdemo a":                `stack="demo" verbose=true signal="" [a] <nil>`,
		"-s=demo":                  `stack="=demo" verbose=false signal="" [] <nil>`,
		"-vs=":                     `stack="=" verbose=true signal="" [] <nil>`,
		"--sta=a=b -v=false":       `stack="a=b" verbose=false signal="" [] <nil>`,
		"-s -v - -- --signal":      `stack="-v" verbose=false signal="" [- --signal] <nil>`,
		"a --signal b":             `stack="" verbose=false signal="true" [a b] <nil>`,
		"--sig":                    `stack="" verbose=false signal="" [] no such option: --sig`,
		"-é":                       `stack="" verbose=false signal="" [] no such option: -é`,
		"-s":                       `stack="" verbose=false signal="" [] -s needs a value`,
		"-xSECRET -s a --signal=G": `stack="a" verbose=false signal="G" [] no such option: -x`,
		"--timeout --signal -s a":  `stack="a" verbose=false signal="true" [] --timeout needs a value`,
	} {
		p := (&Program{Name: "test"}).Init()
		stack := p.StringP("stack", "s", "", "")
		verbose := p.BoolP("verbose", "v", false, "")
		p.Freeze()
		signal := p.String("signal", "", "")
		p.Lookup("signal").NoOptDefVal = "true"
		p.Duration("timeout", 0, "")
		err := p.Parse(strings.Fields(line))
		got := fmt.Sprintf("stack=%q verbose=%v signal=%q %v %v", *stack, *verbose, *signal, p.Args(), err)
		if got != want {
			t.Errorf("%s:\n got %s\nwant %s", line, got, want)
		}
	}
}

func TestAFlagWinsOverItsVariable(t *testing.T) {
	t.Setenv("T_ONE", "variable")
	t.Setenv("T_MANY", "a\r\nb\n")
	t.Setenv("T_TIME_LIMIT", "soon")
	p := (&Program{Name: "test"}).Init()
	one := p.String("one", "", "")
	many := p.StringArray("many", nil, "")
	limit := p.Duration("time-limit", 5, "")
	p.AllowEnv("T", "one", "many", "time-limit")
	if err := p.Parse([]string{"--one=flag"}); err != nil {
		t.Fatal(err)
	}
	if err := p.ReadEnv(); err == nil || !strings.HasPrefix(err.Error(), "T_TIME_LIMIT: ") {
		t.Errorf("a bad value gave %v", err)
	}
	if got := fmt.Sprintln(*one, *many, *limit); got != "flag [a b] 5ns\n" {
		t.Error(got)
	}
}
