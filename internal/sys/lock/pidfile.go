package lock

import (
	"cmp"
	"fmt"
	"os"
)

// HeldError means that another process owns a pid file. Its PID is 0 if the kernel can't say.
type HeldError struct{ PID int }

func (e HeldError) Error() string { return fmt.Sprintf("already running (pid %d)", e.PID) }

// AcquirePIDFile locks a pid file and writes this process's pid to it. It returns a [HeldError] if another process
// holds the lock. release removes the file. A stale file is harmless, because the lock, not the number in the file,
// shows whether a daemon is running.
func AcquirePIDFile(path string) (release func(), err error) {
	f, err := Open(path, 0o644)
	if err != nil {
		return nil, err
	}
	taken, err := f.Try()
	if !taken {
		pid, _ := f.Holder()
		_ = f.Close()
		return nil, cmp.Or(err, error(HeldError{pid}))
	}
	locked, _ := f.Stat()
	if current, err := os.Stat(path); err != nil || !os.SameFile(locked, current) {
		_ = f.Close() // the previous holder has just removed the file
		return AcquirePIDFile(path)
	}
	// Ignore errors: on a full disk, the lock still does its job.
	_ = f.Truncate(0)
	_, _ = fmt.Fprintln(f, os.Getpid())
	return func() {
		_ = os.Remove(path)
		_ = f.Close()
	}, nil
}
