// Package testhost makes throwaway Debian hosts for tests: an overlay on a root that
// test/provision has built, run by systemd-nspawn, with loopback as its only network.
package testhost

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"example.com/cfn-bootstrap/internal/sys/container"
)

// Cache is where test/provision puts the root and the tools. Hosts see it at the same path.
const Cache = "/var/tmp/cfn-bootstrap-test"

// Path is the PATH of a host.
const Path = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// insideVariable tells a program that it runs on a test host.
const insideVariable = "CFN_TEST_HOST"

// Inside reports whether this process runs on a test host.
func Inside() bool { return os.Getenv(insideVariable) != "" }

// Unavailable returns an error if this machine can't run test hosts.
func Unavailable() error {
	if os.Geteuid() != 0 {
		return errors.New("test hosts need root")
	}
	if _, err := os.Stat(Cache + "/root.stamp"); err != nil {
		return errors.New("test hosts need test/provision, which `make test` runs")
	}
	return nil
}

// Options describe a host.
type Options struct {
	// Systemd boots the host. Without it, the host has no init system.
	Systemd bool
	// Root is the root file system's path below [Cache]; by default $CFN_TEST_ROOT, or else "root".
	Root string
	// Shared lists directories that the host can read, at the same paths.
	Shared []string
	// CoverDir is a directory that the host can write, and the GOCOVERDIR of all that runs there. Empty means none.
	CoverDir string
}

// Host is a running host.
type Host struct {
	Options
	disk    string
	cgroups container.Cgroup
	nspawn  *exec.Cmd
	exited  chan error
	leader  int
}

// Start returns a fresh host.
func Start(o Options) (*Host, error) {
	disk, err := os.MkdirTemp(Cache, "host-")
	if err != nil {
		return nil, err
	}
	h := &Host{Options: o, disk: disk}
	for _, dir := range []string{"changes", "work", "merged"} {
		path := filepath.Join(disk, dir)
		err = errors.Join(err, os.Mkdir(path, 0o755), os.Chmod(path, 0o755))
	}
	if err == nil {
		err = h.boot()
	}
	if err != nil {
		return nil, errors.Join(err, h.Close())
	}
	return h, nil
}

// nspawnCommand mounts the overlay and runs the host. The marker is a file that the host has once it is up.
func (h *Host) nspawnCommand() (cmd *exec.Cmd, marker string) {
	root := filepath.Join(Cache, cmp.Or(h.Root, os.Getenv("CFN_TEST_ROOT"), "root"))
	layers := fmt.Sprintf("lowerdir=%s,upperdir=%s/changes,workdir=%[2]s/work", root, h.disk)
	script := "mount --make-rprivate /; mount -t tmpfs none /run\n" +
		"mount -t overlay none -o " + layers + " " + h.disk + "/merged\n"
	for _, dir := range h.cgroups {
		script += "echo $$ >" + dir + "/cgroup.procs\n"
	}
	args := []string{
		"-ec", script + `exec systemd-nspawn "$@"`, "sh",
		"--quiet", "--directory", h.disk + "/merged", "--machine=testhost", "--private-network", "--register=no",
		"--keep-unit", "--console=pipe", "--link-journal=no", "--resolv-conf=off", "--timezone=off",
		"--bind-ro=" + Cache,
	}
	for _, dir := range h.Shared {
		args = append(args, "--bind-ro="+dir)
	}
	if h.CoverDir != "" {
		args = append(args, "--bind="+h.CoverDir)
	}
	if h.Systemd {
		marker = "run/systemd/private"
		args = append(args, "--boot")
		if h.CoverDir != "" {
			args = append(args, "systemd.setenv=GOCOVERDIR="+h.CoverDir)
		}
	} else {
		marker = "run/started"
		args = append(args, "--as-pid2", "sh", "-c", ": >/run/started; exec sleep infinity")
	}
	cmd = exec.Command("sh", args...)
	cmd.Env = append(os.Environ(), "SYSTEMD_NSPAWN_TMPFS_TMP=0")
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWNS | syscall.CLONE_NEWNET,
		Pdeathsig:  syscall.SIGTERM,
	}
	return cmd, marker
}

func (h *Host) boot() (err error) {
	if h.cgroups, err = container.CreateCgroup("cfn-test-" + filepath.Base(h.disk)); err != nil {
		return err
	}
	console, err := os.Create(h.disk + "/console")
	if err != nil {
		return err
	}
	defer console.Close()
	cmd, marker := h.nspawnCommand()
	cmd.Stderr = console
	if err := cmd.Start(); err != nil {
		return err
	}
	h.nspawn = cmd
	h.exited = make(chan error, 1)
	go func() { h.exited <- cmd.Wait() }()
	deadline := time.Now().Add(time.Minute)
	for h.leader == 0 {
		if len(h.exited) > 0 || time.Now().After(deadline) {
			said, _ := os.ReadFile(console.Name())
			return fmt.Errorf("the host did not start: %s", said)
		}
		time.Sleep(20 * time.Millisecond)
		h.leader = h.findLeader(marker)
	}
	if h.Systemd {
		_ = h.Command("systemctl", "is-system-running", "--wait").Run() // degraded will do
	}
	return nil
}

// findLeader returns the host's first process, or 0. Its root must be the host's: until then it is this machine's.
func (h *Host) findLeader(marker string) int {
	children, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%[1]d/children", h.nspawn.Process.Pid))
	for pid := range strings.FieldsSeq(string(children)) {
		name, _ := os.ReadFile("/proc/" + pid + "/root/etc/hostname")
		if _, err := os.Stat("/proc/" + pid + "/root/" + marker); err == nil && string(name) == "testhost\n" {
			leader, _ := strconv.Atoi(pid)
			return leader
		}
	}
	return 0
}

// Command returns a command that runs on the host.
func (h *Host) Command(args ...string) *exec.Cmd {
	enter := []string{"--target", strconv.Itoa(h.leader), "--all", "--root", "--wd", "--"}
	cmd := exec.Command("nsenter", append(enter, args...)...)
	cmd.Env = []string{insideVariable + "=1", "HOME=/root", "LANG=C.UTF-8", "PATH=" + Path}
	if h.CoverDir != "" {
		cmd.Env = append(cmd.Env, "GOCOVERDIR="+h.CoverDir)
	}
	return cmd
}

// StayedOnLoopback asks the kernel whether anything on the host has tried an address to which it has no route.
func (h *Host) StayedOnLoopback() error {
	v4, err := os.ReadFile(fmt.Sprintf("/proc/%d/net/snmp", h.leader))
	if err != nil {
		return err
	}
	v6, _ := os.ReadFile(fmt.Sprintf("/proc/%d/net/snmp6", h.leader)) // there is none without IPv6
	lines := strings.Split(string(v4), "\n")
	names := strings.Fields(lines[0])
	counts := strings.Fields(lines[1])
	if counts[slices.Index(names, "OutNoRoutes")] != "0" || regexp.MustCompile(`Ip6OutNoRoutes\s+[1-9]`).Match(v6) {
		return errors.New("something on the host tried an address other than loopback")
	}
	return nil
}

// Reboot shuts the host down in good order, and boots it from the same disk.
func (h *Host) Reboot() error {
	if err := h.stop(syscall.SIGTERM); err != nil {
		return err
	}
	return h.boot()
}

func (h *Host) stop(signal syscall.Signal) (err error) {
	if h.nspawn != nil {
		if signal == syscall.SIGKILL && h.leader != 0 {
			_ = syscall.Kill(h.leader, signal) // when a namespace's first process ends, so do all the others
		} else {
			_ = h.nspawn.Process.Signal(signal)
		}
		<-h.exited //nolint:errcheck // it was told to end, so its status says nothing
		h.nspawn = nil
		h.leader = 0
	}
	err = h.cgroups.Remove()
	h.cgroups = nil
	return err
}

// Close destroys the host.
func (h *Host) Close() error { return errors.Join(h.stop(syscall.SIGKILL), os.RemoveAll(h.disk)) }
