package systemd

import (
	"context"
	"os"
	"slices"
	"strings"

	"github.com/prometheus/procfs"
)

// ServiceOf returns the system service that a process runs in, or "" if there is none.
//
// It asks systemd, and falls back on the process's cgroup if there is no answer. That happens while systemd re-executes
// itself, and for an ordinary user on a host without D-Bus.
func ServiceOf(ctx context.Context, pid int) string {
	if pid <= 0 || !Booted() { // systemd would read pid 0 as the caller
		return ""
	}
	unit, err := unitOf(ctx, pid)
	if err != nil {
		return serviceIn(strings.TrimPrefix(cgroupOf(pid), rootCgroup()))
	}
	if !strings.HasSuffix(unit, ".service") {
		return ""
	}
	return unit
}

func unitOf(ctx context.Context, pid int) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	conn, err := Connect(ctx)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	return conn.GetUnitNameByPID(ctx, uint32(pid))
}

// rootCgroup returns the root of systemd's cgroup tree. In a container, that may be below a service of the outer host.
func rootCgroup() string {
	root := strings.TrimSuffix(cgroupOf(1), "/init.scope")
	return strings.TrimSuffix(root, "/system.slice")
}

func cgroupOf(pid int) string {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return ""
	}
	groups, _ := process.Cgroups() // a process that has gone is in none
	_, err = os.Stat("/sys/fs/cgroup/cgroup.controllers")
	return systemdCgroupPath(groups, err == nil)
}

// systemdCgroupPath returns a process's cgroup path in the hierarchy that systemd uses. The caller says whether that is
// the unified one. The list can't show it, because the kernel lists the name=systemd hierarchy as long as anything on
// the machine has it mounted.
func systemdCgroupPath(groups []procfs.Cgroup, unified bool) string {
	for _, group := range groups {
		if unified && group.HierarchyID == 0 || !unified && slices.Contains(group.Controllers, "name=systemd") {
			return group.Path
		}
	}
	return ""
}

// serviceIn returns the unit that owns a cgroup if that unit is a service, and otherwise "". Units nested inside
// another unit don't count.
func serviceIn(cgroup string) string {
	for name := range strings.SplitSeq(strings.TrimPrefix(cgroup, "/"), "/") {
		if strings.HasSuffix(name, ".service") {
			return strings.TrimPrefix(name, "_") // systemd's escape for names that the kernel might use
		}
		if !strings.HasSuffix(name, ".slice") {
			break
		}
	}
	return ""
}
