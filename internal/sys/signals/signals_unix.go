//go:build unix

package signals

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/sys/unix"
)

func nameOf(s os.Signal) string { return unix.SignalName(s.(syscall.Signal)) }

// SurviveBrokenPipes keeps SIGPIPE from killing the process, so that a closed console can't end a boot half way. It
// catches the signal, because child processes would inherit an ignored one.
func SurviveBrokenPipes() { signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) }

// CancelOnHangup returns a context that SIGHUP ends.
func CancelOnHangup(ctx context.Context) (context.Context, context.CancelFunc) {
	return cancelOn(ctx, syscall.SIGHUP)
}

// Reloads returns a channel that receives a value after each SIGHUP.
func Reloads() <-chan os.Signal {
	reloads := make(chan os.Signal, 1)
	signal.Notify(reloads, syscall.SIGHUP)
	return reloads
}

// Reload asks a daemon to read its configuration again.
func Reload(pid int) error { return syscall.Kill(pid, syscall.SIGHUP) }

// Terminate asks a process to end.
func Terminate(pid int) error { return syscall.Kill(pid, syscall.SIGTERM) }
