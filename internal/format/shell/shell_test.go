package shell_test

import (
	"errors"
	"os/exec"
	"strings"
	"testing"

	"example.com/cfn-bootstrap/internal/format/shell"
)

// said returns the arguments of each "say" command that a script runs, assuming that only the command "fail" fails.
func said(script string) string {
	trace := shell.Follow(script, func(c *shell.Command) shell.Outcome {
		if c.Program() == "fail" {
			return shell.Failure
		}
		return shell.Success
	})
	var text strings.Builder
	for _, c := range trace.Commands {
		for _, arg := range c.Args {
			if c.Program() == "say" {
				text.WriteString("[" + arg.Text + "]")
			}
		}
	}
	return text.String()
}

func scripts() []string {
	return []string{
		`a='x y'; say $a "$a" '$a' \$a "\$a\b" x"$a"'z' ""`,
		"say a \\\n b\\\nc",
		`fail; say $?; say $?`,
		`fail; a=$?; say $? $a; a=$(fail); say $?; export a=$(fail); say $?`,
		`set -e; say 1; fail; say 2`,
		`set -e; fail && say 1; fail || say 2 $?; ! fail; say 3 $?; if fail; then say 4; else say 5 $?; fi`,
		`set -o errexit; set +e; fail; say 1`,
		`set -e; f() { fail; say 1; }; f || say 2; f; say 3`,
		`set -e; (fail; say 1) || say 2; (set +e; fail; say 3); (fail; say 4); say 5`,
		`set -e; a=$(fail; true); say 1; a=$(fail); say 2`,
		`fail | cat; say $?; set -o pipefail; fail | cat; say $?; set -e; fail | cat; say 3`,
		`trap 'say bye $?' EXIT; set -e; (true); fail; say 1`,
		`trap "say $?" EXIT; fail`,
		`trap 'say err' ERR; fail; say $?; fail || true; trap - ERR; fail`,
		`set -e; trap 'say err' ERR; f() { fail; }; f`,
		`set -eE; trap 'say err' ERR; f() { fail; }; f`,
		`trap 'say err' ERR; f() { fail; }; f; (fail)`,
		`f() { say $1; shift; "$@"; return; say no; }; f a fail; say $?`,
		`for a in x; do fail && break; say 1; done; while fail; do say 2; done; say $?`,
		`fail; if [ $? -ne 0 ]; then say 1; fi; fail; [[ $? == 0 ]] || say 2`,
		`(exit 1); say $?; (a=1); a=2; (a=3); say $a; exit; say no`,
		`bash -ec 'fail; say 1'; say $?; eval 'say 2'`,
		"a=1\nbash <<EOF\nsay $a\nEOF\nbash <<'EOF'\nb=2\nsay $b\nEOF\nbash <<-EOF\n\tsay 3\n\tEOF",
	}
}

func TestFollowAgreesWithBash(t *testing.T) {
	const stubs = `say() { printf '[%s]' say "$@"; }; fail() { return 1; }; export -f say fail` + "\n"
	for _, script := range scripts() {
		want, err := exec.CommandContext(t.Context(), "bash", "-c", stubs+script).Output()
		if err != nil && !errors.As(err, new(*exec.ExitError)) {
			t.Fatal(err)
		}
		if got := said(script); got != string(want) {
			t.Errorf("%s\ngot  %s\nbash %s", script, got, want)
		}
	}
}

func TestGrowthIsLimited(t *testing.T) {
	for _, script := range []string{
		"a=x\n" + strings.Repeat("a=$a$a\n", 60),
		"f() { f; f; f; }; f",
		`a='eval "$a"; eval "$a"'; eval "$a"`,
	} {
		if trace := shell.Follow(script, func(*shell.Command) shell.Outcome { return shell.Either }); !trace.Partial {
			t.Errorf("%.30q was followed to its end", script)
		}
	}
}

func FuzzFollow(f *testing.F) {
	for _, script := range scripts() {
		f.Add(script)
	}
	f.Fuzz(func(t *testing.T, script string) {
		anyOutcome := func(c *shell.Command) shell.Outcome { return shell.Outcome(len(c.Program()) % 3) }
		trace := shell.Follow(script, anyOutcome)
		for _, c := range trace.Commands {
			for _, arg := range c.Args {
				if max(c.Offset, arg.Offset()) > len(script) {
					t.Errorf("%q is placed past the end", arg.Text)
				}
			}
		}
	})
}
