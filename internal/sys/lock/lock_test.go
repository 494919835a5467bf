package lock

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"testing"
)

const holderVariable = "LOCK_TEST_HOLD"

// TestMain doubles as the other process, since a process's own lock never blocks it.
func TestMain(m *testing.M) {
	path := os.Getenv(holderVariable)
	if path == "" {
		os.Exit(m.Run())
	}
	release, err := AcquirePIDFile(path)
	fmt.Println(err)
	_, _ = io.ReadAll(os.Stdin)
	release()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestALockLastsAsLongAsItsHolder(t *testing.T) {
	path := t.TempDir() + "/daemon.pid"
	other := exec.CommandContext(t.Context(), os.Args[0])
	other.Env = append(os.Environ(), holderVariable+"="+path)
	_, inErr := other.StdinPipe()
	out, outErr := other.StdoutPipe()
	must(t, errors.Join(inErr, outErr, other.Start()))
	_, err := bufio.NewReader(out).ReadString('\n')
	must(t, err)

	if _, err := AcquirePIDFile(path); !errors.Is(err, HeldError{other.Process.Pid}) {
		t.Errorf("a second owner got %v", err)
	}
	f, err := Open(path, 0o644)
	must(t, err)
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if err := f.Wait(cancelled); !errors.Is(err, context.Canceled) {
		t.Errorf("the wait ended with %v", err)
	}
	must(t, errors.Join(f.Close(), other.Process.Kill()))
	_ = other.Wait()

	if pid, held := Holder(path); held {
		t.Fatalf("pid %d holds the stale file", pid)
	}
	release, err := AcquirePIDFile(path)
	must(t, err)
	if text, _ := os.ReadFile(path); string(text) != fmt.Sprintln(os.Getpid()) {
		t.Errorf("the file holds %q", text)
	}
	release()
	if _, err := os.Stat(path); err == nil {
		t.Error("the file outlived its release")
	}
}
