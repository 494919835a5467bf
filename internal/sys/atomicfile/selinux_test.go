package atomicfile

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/sirupsen/logrus"

	"example.com/cfn-bootstrap/internal/sys/proc"
)

// The fake follows restorecon(8): with -n -v it names what it would relabel, and changes nothing.
const restorecon = `#!/bin/sh
case "$*" in
"-n -v -- /srv/by-hand") echo "Would relabel /srv/by-hand from a_t to b_t" ;;
-n*) ;;
*) echo "$*" >>"$0.calls" ;;
esac
`

func TestLabelSkipsDirectoriesLabelledByHand(t *testing.T) {
	tool := filepath.Join(t.TempDir(), "restorecon")
	if err := os.WriteFile(tool, []byte(restorecon), 0o755); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", filepath.Dir(tool))
	labeler := Labeler{Enabled: true, Runner: &proc.Runner{Log: logrus.New()}}
	labeler.Label(t.Context(), []string{
		"/etc/resolv.conf", "/root/.ssh", "/root/.ssh/authorized_keys", "/srv/by-hand/d", "/srv/by-hand/d/f",
	})
	calls, err := os.ReadFile(tool + ".calls")
	if string(calls) != "-R -- /etc/resolv.conf /root/.ssh\n" {
		t.Errorf("%q, %v", calls, err)
	}
}
