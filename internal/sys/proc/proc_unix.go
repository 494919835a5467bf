//go:build unix

package proc

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// maxVariable is the kernel's limit on one NAME=value, with its final NUL.
const maxVariable = 128 << 10

// SetUmask sets the umask of this process, and so of the commands that it runs.
func SetUmask(mask int) { syscall.Umask(mask) }

func newCmd(c Command) (*exec.Cmd, error) {
	if len(c.Args) == 0 {
		c.Args = []string{"/bin/sh", "-c", c.Script}
	}
	attributes := &syscall.SysProcAttr{Setpgid: true}
	if user := c.User; user != nil {
		attributes.Credential = &syscall.Credential{Uid: user.Uid, Gid: user.Gid, Groups: user.Groups}
	}
	path, err := lookPath(c.Args[0], c.Env, c.Dir)
	return &exec.Cmd{Path: path, Args: c.Args, SysProcAttr: attributes}, err
}

func toolPath() string {
	dirs := filepath.SplitList(os.Getenv("PATH"))
	for _, dir := range []string{"/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin"} {
		if !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	return strings.Join(dirs, ":")
}

// lookPath finds a program as execvp(3) would in a process with that environment and directory.
func lookPath(name string, env []string, dir string) (string, error) {
	if strings.Contains(name, "/") {
		return name, nil
	}
	search := "/bin:/usr/bin"
	for _, variable := range env {
		if value, ok := strings.CutPrefix(variable, "PATH="); ok {
			search = value
		}
	}
	for entry := range strings.SplitSeq(search, ":") {
		path := filepath.Join(entry, name)
		seenFromHere := path
		if !filepath.IsAbs(path) {
			seenFromHere = filepath.Join(dir, path)
			path = "./" + path
		}
		if info, err := os.Stat(seenFromHere); err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
			return path, nil
		}
	}
	return "", notFound(name, search)
}

// group is a process group.
type group struct{ pgid int }

func startGroup(cmd *exec.Cmd) (group, error) {
	if err := cmd.Start(); err != nil {
		return group{}, err
	}
	return group{cmd.Process.Pid}, nil
}

// end sends the group SIGTERM, and SIGKILL if any of it is left after grace.
func (g group) end(grace time.Duration) {
	_ = syscall.Kill(-g.pgid, syscall.SIGTERM)
	_ = syscall.Kill(-g.pgid, syscall.SIGCONT) // a stopped process would not act on SIGTERM
	for deadline := time.Now().Add(grace); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if syscall.Kill(-g.pgid, 0) != nil {
			return
		}
	}
	_ = syscall.Kill(-g.pgid, syscall.SIGKILL)
}

func (group) release() {}

// stopReading ends the copying of an output.
func (o *output) stopReading() {
	_ = o.pipe.SetReadDeadline(time.Now())
	<-o.closed
}

// newDrain returns a program that reads its input to the end, and outlives this process's session.
func newDrain() *exec.Cmd {
	return &exec.Cmd{
		Path: "/bin/cat", Args: []string{"cat"}, Env: []string{}, Dir: "/",
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
}
