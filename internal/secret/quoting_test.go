package secret

import (
	"os/exec"
	"strings"
	"testing"
)

// The values have a Q in each run of letters, so that a piece which escapes the mask shows.
func TestValuesAreMaskedAsRealShellsQuoteThem(t *testing.T) {
	values := []string{
		"aQ'bQ", "aQ''bQ'", "'aQ bQ", `aQ"bQ$cQ\dQ` + "`eQ", "aQ bQ;cQ&(dQ)*eQ!,{fQ}", "#aQ=~bQ:~cQ", "~aQ#bQ~cQ",
		"aQ\tbQ'\x1bcQ\x01dQ\\", "aQébQ'cQ", "aQ\nbQ'cQ\n", "aQé bQ\tcQ",
	}
	for _, command := range [][]string{
		{"bash", "-xc", `: "$T"; U=$T; [[ $T == x ]]; true`},
		{"bash", "-c", `printf '%q\n' "$T"; echo "${T@Q}"; declare -p T; set | grep -A1 ^T=`},
		{"sh", "-xc", `: "$T"; export -p | grep -A1 ' T='; set | grep -A1 ^T=`},
	} {
		for _, value := range values {
			for _, locale := range []string{"C", "C.UTF-8"} {
				shell := exec.Command(command[0], command[1:]...)
				shell.Env = []string{"PATH=/usr/bin:/bin", "LC_ALL=" + locale, "T=" + value}
				output, err := shell.CombinedOutput()
				if err != nil || !strings.Contains(string(output), "Q") {
					t.Fatalf("%q: %v: %s", command, err, output)
				}
				if masked := redactorOf(value).Output(string(output)); strings.Contains(masked, "Q") {
					t.Errorf("%q in %s, with %q:\n%s", command, locale, value, masked)
				}
			}
		}
	}
}
