package proc

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

const (
	// maxVariable is the limit on one NAME=value.
	maxVariable = 32 << 10
	// stoppedStatus is the exit status of a process that we have ended.
	stoppedStatus = uint32(windows.STATUS_CONTROL_C_EXIT)
)

// SetUmask does nothing, because Windows has no umask.
func SetUmask(int) {}

func toolPath() string { return os.Getenv("PATH") }

func systemProgram(name string) string {
	dir, _ := windows.GetSystemDirectory() // this fails only if its buffer is too small
	return filepath.Join(dir, name)
}

// newCmd builds the command. It passes a script to cmd.exe byte for byte, as Python does, because Go's quoting is not
// what cmd.exe expects.
func newCmd(c Command) (*exec.Cmd, error) {
	if len(c.Args) > 0 {
		path, err := lookPath(c.Args[0], nil, c.Dir)
		return &exec.Cmd{Path: path, Args: c.Args, SysProcAttr: &syscall.SysProcAttr{}}, err
	}
	shell := cmp.Or(os.Getenv("ComSpec"), systemProgram("cmd.exe"))
	line := syscall.EscapeArg(shell) + ` /c "` + c.Script + `"`
	return &exec.Cmd{Path: shell, SysProcAttr: &syscall.SysProcAttr{CmdLine: line}}, nil
}

// lookPath looks beside this program, in the system directory and on our own PATH, as CreateProcess would.
func lookPath(name string, _ []string, dir string) (string, error) {
	self, _ := os.Executable()
	candidates := []string{filepath.Join(filepath.Dir(self), name), systemProgram(name), name}
	if strings.ContainsAny(name, `\/:`) {
		candidates = []string{filepath.Join(dir, name), name}
	}
	for _, candidate := range candidates {
		if path, err := exec.LookPath(candidate); err == nil {
			return filepath.Abs(path)
		}
	}
	return "", notFound(name, toolPath())
}

// group is a job object, which holds a command and all that it starts.
type group struct{ job windows.Handle }

// startGroup starts cmd in a new job. It starts cmd suspended, so that no child can be created outside the job.
func startGroup(cmd *exec.Cmd) (group, error) {
	job, err := newJob()
	if err != nil {
		return group{}, err
	}
	g := group{job}
	cmd.SysProcAttr.CreationFlags |= windows.CREATE_SUSPENDED
	if err := cmd.Start(); err != nil {
		g.release()
		return group{}, err
	}
	if err := g.adopt(cmd.Process.Pid); err != nil {
		g.release()
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		return group{}, fmt.Errorf("cannot put it in a job: %w", err)
	}
	return g, nil
}

// newJob returns a job that a process may leave if it asks to, since some installers fail otherwise.
func newJob() (windows.Handle, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return 0, err
	}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_BREAKAWAY_OK
	_, _ = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits))) // the job still works without this
	return job, nil
}

func (g group) adopt(pid int) error {
	const rights = windows.PROCESS_SET_QUOTA | windows.PROCESS_TERMINATE | windows.PROCESS_SUSPEND_RESUME
	process, err := windows.OpenProcess(rights, false, uint32(pid))
	if err != nil {
		return err
	}
	defer windows.Close(process)
	if err := windows.AssignProcessToJobObject(g.job, process); err != nil {
		return err
	}
	// ResumeThread needs a handle to the first thread, which Go doesn't keep.
	status, _, _ := windows.NewLazySystemDLL("ntdll.dll").NewProc("NtResumeProcess").Call(uintptr(process))
	if status := windows.NTStatus(status); status != windows.STATUS_SUCCESS {
		return status
	}
	return nil
}

// end kills the job's processes. Windows has no way to ask them to exit.
func (g group) end(time.Duration) { _ = windows.TerminateJobObject(g.job, stoppedStatus) }

// release closes the job's handle. Daemons that the command has started keep running.
func (g group) release() { _ = windows.CloseHandle(g.job) }

// stopReading ends the copying of an output. Windows's pipes have no deadlines.
func (o *output) stopReading() {
	conn, err := o.pipe.SyscallConn()
	for err == nil {
		err = conn.Control(func(pipe uintptr) { _ = windows.CancelIoEx(windows.Handle(pipe), nil) })
		select {
		case <-o.closed:
			return
		case <-time.After(time.Millisecond):
		}
	}
}

// newDrain returns a program that reads its input to the end, and outlives this process's console.
func newDrain() *exec.Cmd {
	return &exec.Cmd{
		Path: systemProgram("find.exe"), Dir: systemProgram(""),
		SysProcAttr: &syscall.SysProcAttr{CmdLine: `find "x"`, CreationFlags: windows.DETACHED_PROCESS},
	}
}
