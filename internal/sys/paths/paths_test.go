package paths

import (
	"os"
	"path/filepath"
	"testing"
)

func TestFromEnvironment(t *testing.T) {
	t.Setenv(VarVariable, "")
	if got := FromEnvironment().Log("cfn-init.log"); got != "/var/log/cfn-init.log" {
		t.Error(got)
	}

	// A relative directory must still work after the daemon changes its working directory.
	dir := t.TempDir()
	t.Chdir(dir)
	t.Setenv(VarVariable, "var")
	vars := FromEnvironment()
	t.Chdir("/")
	vars.Prepare()
	for _, name := range []string{"log", "lib", "run"} {
		if _, err := os.Stat(filepath.Join(dir, "var", name)); err != nil {
			t.Error(err)
		}
	}
}
