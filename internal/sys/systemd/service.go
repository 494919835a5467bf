package systemd

import (
	"context"
	"os"
	"slices"
	"strings"

	"github.com/prometheus/procfs"
)

// ServiceOf returns the system service that a process runs in, or "".
//
// It asks systemd. While that re-executes itself, or for a user on a host without the bus, there is no answer,
// and the process's cgroup has to tell.
func ServiceOf(ctx context.Context, pid int) string {
	if pid <= 0 || !Booted() { // to systemd, 0 is whoever asks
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

// rootCgroup is where systemd's tree starts. In a container that may be below a service of the outer host.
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
	return placeIn(groups, err == nil)
}

// placeIn returns a process's place in the hierarchy that systemd uses. The kernel lists a named one for as long as
// anything on the machine has it mounted, so only what is mounted here tells whether that is systemd's.
func placeIn(groups []procfs.Cgroup, unified bool) string {
	for _, group := range groups {
		if unified && group.HierarchyID == 0 || !unified && slices.Contains(group.Controllers, "name=systemd") {
			return group.Path
		}
	}
	return ""
}

// serviceIn returns the unit that owns a cgroup, if that is a service. What is below a unit is its own business.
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
