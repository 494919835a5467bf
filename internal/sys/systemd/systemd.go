// Package systemd reaches the host's systemd, and finds the service that a process runs in.
package systemd

import (
	"context"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/coreos/go-systemd/v22/dbus"
	"github.com/prometheus/procfs"
)

// Booted reports whether systemd runs this host.
func Booted() bool {
	_, err := os.Stat("/run/systemd/system")
	return err == nil
}

// UnitPaths returns the places where a unit's file may be, the one that takes precedence first.
func UnitPaths(unit string) []string {
	var paths []string
	for _, dir := range []string{"/etc", "/run", "/usr/local/lib", "/usr/lib", "/lib"} {
		paths = append(paths, dir+"/systemd/system/"+unit)
	}
	return paths
}

// Connect prefers root's private socket, which works before the bus is up and while it restarts.
// The connection ends with ctx.
func Connect(ctx context.Context) (*dbus.Conn, error) {
	if os.Geteuid() == 0 {
		return dbus.NewSystemdConnectionContext(ctx)
	}
	return dbus.NewSystemConnectionContext(ctx)
}

// ShuttingDown reports whether systemd has begun to halt or reboot the host.
func ShuttingDown(ctx context.Context) bool {
	if !Booted() {
		return false
	}
	// For the last step, in which it ends whatever is left, systemd becomes another program that answers nobody.
	if name, _ := os.ReadFile("/proc/1/comm"); strings.HasPrefix(string(name), "systemd-shutdow") {
		return true
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	conn, err := Connect(ctx)
	if err != nil {
		return false
	}
	defer conn.Close()
	state, err := conn.SystemStateContext(ctx)
	return err == nil && state.Value.Value() == "stopping"
}

// ServiceOf returns the system service that a process runs in, or "". It reads only /proc.
func ServiceOf(pid int) string {
	return serviceIn(strings.TrimPrefix(cgroupOf(pid), rootCgroup()))
}

// rootCgroup is where systemd's tree starts. In a container that may be below a service of the outer host.
func rootCgroup() string {
	root := strings.TrimSuffix(cgroupOf(1), "/init.scope")
	return strings.TrimSuffix(root, "/system.slice")
}

// cgroupOf returns a process's place in systemd's hierarchy: the named one under cgroup v1, or else the unified one.
func cgroupOf(pid int) string {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return ""
	}
	groups, _ := process.Cgroups() // a process that has gone is in none
	var unified string
	for _, group := range groups {
		if slices.Contains(group.Controllers, "name=systemd") {
			return group.Path
		}
		if group.HierarchyID == 0 {
			unified = group.Path
		}
	}
	return unified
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

// Properties are a unit's, as D-Bus gives them.
type Properties map[string]any

// Get returns a property, or the zero value if this version of systemd lacks it.
func Get[T any](p Properties, name string) T {
	value, _ := p[name].(T)
	return value
}
