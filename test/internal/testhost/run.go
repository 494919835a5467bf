package testhost

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

const phaseVariable = "CFN_TEST_PHASE"

// Skip skips a test because a prerequisite is missing. In a full run in CI, it fails the test instead.
func Skip(t *testing.T, reason error) {
	t.Helper()
	if os.Getenv("CI") != "" && !testing.Short() {
		t.Fatalf("CI must not skip this test: %v", reason)
	}
	t.Skip(reason)
}

// Require skips a test that needs throwaway hosts, if there can be none.
func Require(t *testing.T) {
	t.Helper()
	if err := Unavailable(); err != nil {
		Skip(t, err)
	}
	if testing.Short() {
		t.Skip("a quick run boots no test hosts")
	}
}

// Run runs each phase on one fresh host, with a reboot in between. It does so by running this
// same test there, with the environment's CFN_TEST_* variables and the working directory.
func Run(t *testing.T, o Options, phases ...func(t *testing.T)) {
	t.Helper()
	if Inside() {
		phase, _ := strconv.Atoi(os.Getenv(phaseVariable))
		phases[phase](t)
		return
	}
	Require(t)
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	self, err := os.Executable()
	check(err)
	dir, err := os.Getwd()
	check(err)
	o.Shared = append(o.Shared, filepath.Dir(self), dir)
	h, err := Start(o)
	check(err)
	t.Cleanup(func() { check(h.Close()) })

	only := "^" + strings.ReplaceAll(regexp.QuoteMeta(t.Name()), "/", "$/^") + "$"
	for i := range phases {
		if i > 0 {
			check(h.Reboot())
		}
		cmd := h.Command("env", "-C", dir, phaseVariable+"="+strconv.Itoa(i),
			self, "-test.v", "-test.timeout=40m", "-test.run="+only)
		for _, variable := range os.Environ() {
			if strings.HasPrefix(variable, "CFN_TEST_") {
				cmd.Env = append(cmd.Env, variable)
			}
		}
		// A file, since a daemon that the test leaves running would keep a pipe open.
		log, err := os.CreateTemp(t.TempDir(), "")
		check(err)
		cmd.Stdout = log
		cmd.Stderr = log
		runErr := cmd.Run()
		check(log.Close())
		output, err := os.ReadFile(log.Name())
		check(err)
		t.Logf("on the host:\n%s", output)
		if runErr != nil || !strings.Contains(string(output), "--- PASS: "+t.Name()+" ") {
			t.Fatalf("the test failed on the host, or did not run there: %v", runErr)
		}
		check(h.StayedOnLoopback())
	}
}
