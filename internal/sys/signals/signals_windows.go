package signals

import (
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"

	"golang.org/x/sys/windows"
)

// Closing is the name of the signal that a shutdown, a logoff or the closing of a console sends.
const Closing = "the order to close"

func nameOf(s os.Signal) string {
	if s == syscall.SIGTERM {
		return Closing
	}
	return "Ctrl+C"
}

// SurviveBrokenPipes has nothing to do, as Windows has no SIGPIPE.
func SurviveBrokenPipes() {}

// Reloads returns a channel that receives a value after each call of [Reload] for this process.
func Reloads() <-chan os.Signal {
	reloads := make(chan os.Signal, 1)
	event, err := windows.CreateEvent(nil, 0, 0, reloadEvent(os.Getpid()))
	if err != nil {
		return reloads // Reload will fail and report the problem
	}
	go func() {
		for {
			if _, err := windows.WaitForSingleObject(event, windows.INFINITE); err != nil {
				return
			}
			select {
			case reloads <- syscall.SIGHUP:
			default:
			}
		}
	}()
	return reloads
}

// Reload asks a daemon to read its configuration again.
func Reload(pid int) error {
	event, err := windows.OpenEvent(windows.EVENT_MODIFY_STATE, false, reloadEvent(pid))
	if err != nil {
		return err
	}
	return errors.Join(windows.SetEvent(event), windows.CloseHandle(event))
}

func reloadEvent(pid int) *uint16 {
	return windows.StringToUTF16Ptr(fmt.Sprintf(`Global\cfn-bootstrap-reload-%d`, pid))
}

// Terminate always fails, because Windows has no way to ask a process to exit.
func Terminate(int) error { return errors.ErrUnsupported }

// CancelOnHangup returns a context that no signal ends.
func CancelOnHangup(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithCancel(ctx)
}
