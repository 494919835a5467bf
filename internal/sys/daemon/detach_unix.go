//go:build unix

package daemon

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"syscall"

	"example.com/cfn-bootstrap/internal/sys/proc"
)

const (
	reportFD = 3
	ready    = "ready"
)

// Start runs this program again in a new session, with name as its argv[0]. It waits for the new process to call
// [Launch.Report], and returns the error that it reports.
func Start(name string, args []string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	r, w, err := os.Pipe()
	if err != nil {
		return err
	}
	defer r.Close()
	closeAllOnExec()
	child := &exec.Cmd{
		Path: self, Args: append([]string{name}, args...), Env: append(proc.Environment(), Marker),
		ExtraFiles: []*os.File{w}, SysProcAttr: inNewSession(),
	}
	if err := errors.Join(child.Start(), w.Close()); err != nil {
		return err
	}
	message, _ := io.ReadAll(r)
	switch string(message) {
	case ready:
		return nil
	case "":
		return fmt.Errorf("the daemon ended at once: %w", child.Wait())
	default:
		return errors.New(string(message))
	}
}

// Launch describes how this process was started.
type Launch struct {
	// Detached is true if [Start] started this process, and is waiting for [Launch.Report].
	Detached bool

	report *os.File
}

// Adopt returns this process's Launch. It also keeps the marker and the pipe from [Start] from being inherited by child
// processes.
func Adopt() Launch {
	if os.Getenv(markerName) == "" {
		return Launch{}
	}
	_ = os.Unsetenv(markerName)
	closeOnExec(reportFD)
	_ = os.WriteFile("/proc/self/comm", []byte(os.Args[0]), 0) // or pgrep would see the executable's name
	return Launch{Detached: true, report: os.NewFile(reportFD, "the pipe to the parent")}
}

// Report tells the parent that is waiting in [Start] that the daemon is ready or, if err is not nil, why it can't
// start. Only the first call has any effect.
func (l Launch) Report(err error) {
	if !l.Detached {
		return
	}
	message := ready
	if err != nil {
		message = err.Error()
	}
	_, _ = l.report.WriteString(message)
	_ = l.report.Close()
}

func inNewSession() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

func closeOnExec(fd int) { syscall.CloseOnExec(fd) }

// closeAllOnExec marks inherited descriptors close-on-exec, so that the daemon doesn't hold for ever a pipe or lock
// that the calling script left open.
func closeAllOnExec() {
	open, _ := os.ReadDir("/proc/self/fd")
	for _, entry := range open {
		if fd, _ := strconv.Atoi(entry.Name()); fd > 2 {
			closeOnExec(fd)
		}
	}
}
