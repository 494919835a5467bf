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

// Start runs this program again under the given name. It returns once that has called [Launch.Report].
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
	said, _ := io.ReadAll(r)
	switch string(said) {
	case ready:
		return nil
	case "":
		return fmt.Errorf("the daemon ended at once: %w", child.Wait())
	default:
		return errors.New(string(said))
	}
}

// Launch is how this process came to run.
type Launch struct {
	// Detached tells that [Start] started it, and waits for its report.
	Detached bool

	report *os.File
}

// Adopt returns this process's launch, and keeps what [Start] handed over from its children.
func Adopt() Launch {
	if os.Getenv(markerName) == "" {
		return Launch{}
	}
	_ = os.Unsetenv(markerName)
	closeOnExec(reportFD)
	_ = os.WriteFile("/proc/self/comm", []byte(os.Args[0]), 0) // for pgrep, which would see the file's name
	return Launch{Detached: true, report: os.NewFile(reportFD, "the pipe to the parent")}
}

// Report lets a waiting parent go, with an error if the daemon can't start. Only the first call counts.
func (l Launch) Report(err error) {
	if !l.Detached {
		return
	}
	said := ready
	if err != nil {
		said = err.Error()
	}
	_, _ = l.report.WriteString(said)
	_ = l.report.Close()
}

func inNewSession() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

func closeOnExec(fd int) { syscall.CloseOnExec(fd) }

// closeAllOnExec keeps a daemon from holding for ever a pipe or lock that the calling script left open.
func closeAllOnExec() {
	open, _ := os.ReadDir("/proc/self/fd")
	for _, entry := range open {
		if fd, _ := strconv.Atoi(entry.Name()); fd > 2 {
			closeOnExec(fd)
		}
	}
}
