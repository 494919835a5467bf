// Package test runs the built programs: against stand-ins on this machine, and on throwaway hosts.
package test

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"example.com/cfn-bootstrap/internal/fakeaws"
	"example.com/cfn-bootstrap/test/internal/testhost"
)

const (
	binVariable = "CFN_TEST_BIN"
	// coverVariable names the directory in which the programs are to leave their coverage.
	coverVariable = "CFN_TEST_COVER"
)

func TestMain(m *testing.M) {
	if !testhost.Inside() {
		dir, err := build()
		defer os.RemoveAll(dir)
		if err != nil {
			panic(err)
		}
	}
	m.Run()
}

// build builds the programs, with the race detector if the tests have it.
func build() (string, error) {
	dir, err := os.MkdirTemp("", "cfn-test-bin")
	if err != nil {
		return "", err
	}
	args := []string{"build", "-tags", "lambda.norpc,netgo,osusergo", "-o", dir}
	info, _ := debug.ReadBuildInfo()
	if slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		args = append(args, "-race")
	}
	if os.Getenv(coverVariable) != "" {
		args = append(args, "-cover", "-covermode=atomic")
	}
	args = append(args, "../cmd/cfn-bootstrap", "../cmd/cfn-resource-bridge", "../cmd/cfn-rehearse")
	if output, err := exec.Command("go", args...).CombinedOutput(); err != nil {
		return dir, fmt.Errorf("%w: %s", err, output)
	}
	for _, name := range []string{"cfn-init", "cfn-signal", "cfn-hup", "cfn-get-metadata"} {
		err = errors.Join(err, os.Symlink("cfn-bootstrap", filepath.Join(dir, name)))
	}
	return dir, errors.Join(err, os.Chmod(dir, 0o755), os.Setenv(binVariable, dir))
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func repository(t *testing.T) string {
	t.Helper()
	dir, err := filepath.Abs("..")
	check(t, err)
	return dir
}

// onHost runs each phase on one throwaway host, with a reboot in between.
func onHost(t *testing.T, systemd bool, phases ...func(*testing.T)) {
	t.Helper()
	t.Parallel()
	shared := []string{os.Getenv(binVariable), repository(t)}
	testhost.Run(t, testhost.Options{Systemd: systemd, Shared: shared, CoverDir: os.Getenv(coverVariable)}, phases...)
}

// world is a stand-in for AWS, and an environment that sends the programs' requests only to it.
type world struct {
	*fakeaws.Server
	t   *testing.T
	dir string
	env []string
}

func newWorld(t *testing.T) *world { return newWorldIn(t, t.TempDir()) }

func newWorldIn(t *testing.T, dir string) *world {
	t.Helper()
	w := &world{t: t, dir: dir}
	var err error
	if testhost.Inside() {
		w.Server, err = testhost.StartFakeAWS()
		check(t, err)
		w.env = []string{"HOME=/root", "AWS_EC2_METADATA_SERVICE_ENDPOINT=http://" + w.IMDS}
	} else {
		w.Server, err = fakeaws.Start()
		check(t, err)
		w.env, err = w.Environment(dir)
		check(t, err)
	}
	t.Cleanup(w.Close)
	bin := os.Getenv(binVariable)
	w.env = append(w.env, "REPO="+repository(t), "BIN="+bin, "PATH="+bin+":"+testhost.Path,
		"GORACE=atexit_sleep_ms=0 halt_on_error=1")
	if dir := os.Getenv(coverVariable); dir != "" {
		w.env = append(w.env, "GOCOVERDIR="+dir)
	}
	return w
}

// command returns a bash script's command.
func (w *world) command(script string) *exec.Cmd {
	check(w.t, checkCanFail(script))
	cmd := exec.Command("bash", "-c", "set -eo pipefail; umask 022\n"+script)
	cmd.Env = w.env
	cmd.Dir = w.dir
	cmd.WaitDelay = time.Second
	return cmd
}

// try runs a script, and returns what it printed and its exit status.
func (w *world) try(script string) (string, int) {
	w.t.Helper()
	cmd := w.command(script)
	output, _ := cmd.CombinedOutput()
	if cmd.ProcessState == nil || bytes.Contains(output, []byte("DATA RACE")) {
		w.t.Fatalf("%s\n%s", script, output)
	}
	return strings.TrimSpace(string(output)), cmd.ProcessState.ExitCode()
}

// sh runs a script that must succeed.
func (w *world) sh(script string) string {
	w.t.Helper()
	output, status := w.try(script)
	if status != 0 {
		w.t.Fatalf("exit status %d from:\n%s\n--- it said:\n%s", status, script, output)
	}
	return output
}

func (w *world) expect(script, want string) {
	w.t.Helper()
	if got := w.sh(script); got != want {
		w.t.Fatalf("%s\n--- said:\n%s\n--- want:\n%s", script, got, want)
	}
}

// start runs a script in the background until the test ends. If the test signals the program, the script must exec it.
func (w *world) start(script string) *exec.Cmd {
	w.t.Helper()
	cmd := w.command(script)
	check(w.t, cmd.Start())
	w.t.Cleanup(func() { kill(cmd) })
	return cmd
}

func kill(cmd *exec.Cmd) {
	_ = cmd.Process.Kill() // it may have ended
	_ = cmd.Wait()
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(25 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("never came true: %s", what)
		}
	}
}

func (w *world) eventually(script string) {
	w.t.Helper()
	eventually(w.t, script, func() bool {
		_, status := w.try(script)
		return status == 0
	})
}

// setting returns the number in the variable CFN_TEST_name, or fallback. Seeded tests use it for their seed and length.
func setting(name string, fallback int) int {
	if n, err := strconv.Atoi(os.Getenv("CFN_TEST_" + name)); err == nil {
		return n
	}
	return fallback
}

func seeded(t *testing.T) *rand.Rand {
	t.Helper()
	seed := setting("SEED", 1)
	t.Logf("CFN_TEST_SEED=%d", seed)
	return rand.New(rand.NewPCG(uint64(seed), 0))
}

const stackFlags = "--stack demo --resource Web --region us-east-1"
