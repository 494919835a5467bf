package container

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"example.com/cfn-bootstrap/internal/sys/systemd"
)

// Nameserver is the address of the DNS server that a host from [FromRoot] can reach, unless the host is offline.
const Nameserver = "10.0.2.3"

const statusNspawnReboot = 133

// prepareScript runs in its own mount and network namespaces, so that it doesn't affect this machine. It waits for a
// line on stdin, which means that the network is ready. It then mounts an overlay, so that the root is never written.
const prepareScript = `read -r _
root=$1 cgroups=$2
shift 2
mount --make-rprivate /
mount --bind -o ro -- "$root" lower
mount -t overlay none -o lowerdir=lower,upperdir=changes,workdir=work merged
mount -t tmpfs none /run
for cgroup in $cgroups; do echo $$ >"$cgroup/cgroup.procs"; done
exec "$@" </dev/null`

type rootHost struct {
	Spec
	root, disk string
	// nspawn is the pid of the running systemd-nspawn, or 0.
	nspawn atomic.Int64
}

// FromRoot creates a host from a root file system, without booting it. The host's changes are stored in the directory
// disk, which FromRoot creates.
func FromRoot(root, disk string, spec Spec) (Host, error) {
	root, err := filepath.Abs(root)
	if err != nil {
		return nil, err
	}
	if err := checkRoot(root, spec); err != nil {
		return nil, err
	}
	for _, name := range []string{"lower", "changes", "work", "merged"} {
		dir := filepath.Join(disk, name)
		// The overlay's top directory becomes the host's /, so its mode must not depend on the umask.
		if err := errors.Join(os.MkdirAll(dir, 0o700), os.Chmod(dir, 0o755)); err != nil {
			return nil, err
		}
	}
	return &rootHost{Spec: spec, root: root, disk: disk}, nil
}

func checkRoot(root string, spec Spec) error {
	info, err := os.Stat(root)
	if err != nil {
		return err
	}
	own, err := os.Stat("/")
	switch {
	case err != nil:
		return err
	case os.SameFile(info, own):
		return errors.New("--root can't be this machine's own root file system, which holds its credentials")
	case os.Geteuid() != 0:
		return errors.New("--root needs root, for systemd-nspawn; --image with podman doesn't")
	case !installed("systemd-nspawn"):
		return errors.New("--root needs systemd-nspawn, which is in the package systemd-container")
	case !spec.Offline && !installed("slirp4netns"):
		return errors.New("--root needs slirp4netns for the host's network; install it, or give --offline")
	}
	return nil
}

func (h *rootHost) Boot(ctx context.Context) (err error) {
	var cgroups Cgroup
	var scope []string
	if systemd.Booted() { // systemd manages the cgroups, so ask it for a scope
		scope = []string{"systemd-run", "--quiet", "--scope", "--property=Delegate=yes", "--collect"}
	} else {
		cgroups, err = CreateCgroup(h.Name)
		defer func() { err = errors.Join(err, cgroups.Remove()) }()
		if err != nil {
			return err
		}
	}
	prepare := []string{"sh", "-ec", prepareScript, "sh", h.root, strings.Join(cgroups, " ")}
	cmd := command(ctx, slices.Concat(scope, prepare, h.nspawnArgs())...)
	cmd.Dir = h.disk
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "SYSTEMD_NSPAWN_TMPFS_TMP=0"}
	cmd.SysProcAttr.Cloneflags = syscall.CLONE_NEWNS | syscall.CLONE_NEWNET
	cmd.SysProcAttr.Pdeathsig = syscall.SIGTERM
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = 10 * time.Second
	return h.run(ctx, cmd)
}

func (h *rootHost) nspawnArgs() []string {
	args := []string{
		"systemd-nspawn", "--quiet", "--directory=merged", "--machine=rehearsal", "--register=no", "--keep-unit",
		"--network-namespace-path=/proc/self/ns/net", "--capability=CAP_NET_ADMIN", "--kill-signal=SIGKILL",
		"--console=pipe", "--link-journal=no", "--resolv-conf=off", "--timezone=off", "--settings=no",
	}
	escape := strings.NewReplacer(`\`, `\\`, `:`, `\:`).Replace
	for _, m := range h.Mounts {
		option := "--bind-ro="
		if m.Writable {
			option = "--bind="
		}
		args = append(args, option+escape(m.From)+":"+escape(m.To))
	}
	return slices.Concat(args, []string{"--"}, h.Init)
}

func (h *rootHost) run(ctx context.Context, cmd *exec.Cmd) error {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	release, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	h.nspawn.Store(int64(cmd.Process.Pid))
	defer h.nspawn.Store(0)
	if !h.Offline {
		disconnect, err := connect(ctx, cmd.Process.Pid)
		if err != nil {
			release.Close()
			_ = cmd.Wait() // the script fails because its stdin is closed
			return err
		}
		defer disconnect()
	}
	fmt.Fprintln(release)
	err = cmd.Wait()
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case cmd.ProcessState.ExitCode() == statusNspawnReboot:
		return ErrReboot
	}
	return exitError("systemd-nspawn", err, &stderr)
}

// connect gives a process's network namespace outbound access through slirp4netns, but no access to this machine's
// loopback.
func connect(ctx context.Context, pid int) (disconnect func(), err error) {
	ready, readyWriter, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer ready.Close()
	var stderr bytes.Buffer
	slirp := command(ctx, "slirp4netns", "--configure", "--disable-host-loopback", "--ready-fd=3",
		strconv.Itoa(pid), "eth0")
	slirp.ExtraFiles = []*os.File{readyWriter}
	slirp.Stderr = &stderr
	slirp.SysProcAttr.Pdeathsig = syscall.SIGKILL
	err = slirp.Start()
	readyWriter.Close()
	if err != nil {
		return nil, err
	}
	if _, err := ready.Read(make([]byte, 1)); err != nil {
		return nil, exitError("slirp4netns", errors.Join(slirp.Wait(), err), &stderr)
	}
	return func() {
		_ = slirp.Process.Kill() // it may have ended with ctx
		_ = slirp.Wait()
	}, nil
}

func (h *rootHost) Command(_ bool, args ...string) (*exec.Cmd, error) {
	children, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%[1]d/children", h.nspawn.Load()))
	for pid := range strings.FieldsSeq(string(children)) {
		// Until the process has switched to the host's root, entering it would run the command on this machine.
		if _, err := os.Stat("/proc/" + pid + "/root" + h.Init[0]); err != nil {
			continue
		}
		enter := []string{"--target", pid, "--all", "--root", "--wd", "--"}
		cmd := exec.Command("nsenter", append(enter, args...)...)
		cmd.Env = []string{"HOME=/root", "TERM=" + os.Getenv("TERM"), "PATH=/usr/sbin:/usr/bin:/sbin:/bin"}
		return cmd, nil
	}
	return nil, errors.New("the host is down")
}

func (h *rootHost) Remove() error { return os.RemoveAll(h.disk) }
