package test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"example.com/cfn-bootstrap/test/internal/testhost"
)

// TestRehearsals runs cfn-rehearse on this machine, since it makes its own throwaway hosts.
func TestRehearsals(t *testing.T) {
	t.Parallel()
	testhost.Require(t)
	files, err := filepath.Glob("testdata/rehearsal/*.txtar")
	check(t, err)
	runScripts(t, files...)
}

// TestEveryExampleIsRehearsed keeps a new example from going untested.
func TestEveryExampleIsRehearsed(t *testing.T) {
	t.Parallel()
	tests := run(t, ".", "cat testdata/rehearsal/examples.txtar fleet_example_test.go")
	for _, example := range strings.Fields(run(t, repository(t), "grep -rl --include=*.yaml 'UserData:' examples")) {
		if !strings.Contains(tests, "/"+example) {
			t.Errorf("%s is not in examples.txtar", example)
		}
	}
}

// rehearse STATUS ARG...: cfn-rehearse on the test hosts' root, offline, unless an ARG names another.
// It must leave nothing behind.
func runRehearsal(ts *testscript.TestScript, _ bool, args []string) {
	host := []string{args[0], "cfn-rehearse", "--offline", "--root", testhost.Cache + "/root"}
	exits(ts, false, slices.Concat(host, args[1:]))
	if left, _ := filepath.Glob(ts.Getenv("TMPDIR") + "/*"); len(left) > 0 {
		ts.Fatalf("left behind: %q", left)
	}
}
