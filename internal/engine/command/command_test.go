package command

import (
	"errors"
	"strings"
	"testing"

	"example.com/cfn-bootstrap/internal/sys/proc"
)

func TestIsQuotedWord(t *testing.T) {
	for script, want := range map[string]bool{
		`'echo a b'`: true, `"echo \"a b\""`: true, `'echo '"$A"`: true,
		`echo 'a b'`: false, `'echo' a`: false, `"a";"b"`: false, `'open`: false,
	} {
		if got := isQuotedWord(script); got != want {
			t.Errorf("%s: got %v", script, got)
		}
	}
}

func TestExplainHome(t *testing.T) {
	for _, c := range []struct {
		home         string
		env          []string
		status       int
		output, want string
	}{
		{"", nil, 1, "fatal: $HOME not set", "under cloud-init"},
		{"", nil, 1, "mkdir /.cache: permission denied", "under cloud-init"},
		{"", nil, 1, "no such table", ""},
		{"", nil, 1, "JAVA_HOME is not set", ""},
		{"/root", []string{"A=b"}, 1, "cannot find the home directory", "its env replaces"},
		{"/root", nil, 1, "HOME", ""},
		{"", []string{"HOME=/srv"}, 1, "HOME", ""},
		{"", nil, -1, "HOME", ""},
	} {
		t.Setenv("HOME", c.home)
		err := explainHome(&proc.Error{Status: c.status, Err: errors.New("failed"), Output: []string{c.output}}, c.env)
		explained := strings.Contains(err.Error(), "HOME")
		if explained != (c.want != "") || !strings.Contains(err.Error(), c.want) || proc.Status(err) != c.status {
			t.Errorf("%+v: %v", c, err)
		}
	}
}

func TestExpands(t *testing.T) {
	for word, want := range map[string]bool{
		`"echo $T"`:      true,
		"\"`cat f`\"":    true,
		`"echo '$T'"`:    true,
		`'echo '$T`:      true,
		`"echo \\$T"`:    true,
		`"echo \$T"`:     false,
		`'echo "$T"'`:    false,
		`'echo \'"a b"`:  false,
		`"it's"'$T'"\""`: false,
	} {
		if got := expands(word); got != want {
			t.Errorf("%s: got %v", word, got)
		}
	}
}
