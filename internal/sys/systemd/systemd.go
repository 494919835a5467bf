// Package systemd reaches the host's systemd, and finds the service that a process runs in.
package systemd

import (
	"context"
	"os"
	"strings"
	"time"

	"github.com/coreos/go-systemd/v22/dbus"
)

const askTimeout = 5 * time.Second

// Booted reports whether systemd runs this host.
func Booted() bool {
	_, err := os.Stat("/run/systemd/system")
	return err == nil
}

// UnitPaths returns the paths where a unit's file may be, in order of precedence.
func UnitPaths(unit string) []string {
	var paths []string
	for _, dir := range []string{"/etc", "/run", "/usr/local/lib", "/usr/lib", "/lib"} {
		paths = append(paths, dir+"/systemd/system/"+unit)
	}
	return paths
}

// Connect opens a D-Bus connection to systemd, which closes when ctx ends. As root it uses systemd's private socket,
// which works before the bus is up and while the bus restarts.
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
	// In the last stage of a shutdown, PID 1 becomes systemd-shutdown, which doesn't answer on D-Bus.
	if name, _ := os.ReadFile("/proc/1/comm"); strings.HasPrefix(string(name), "systemd-shutdow") {
		return true
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), askTimeout)
	defer cancel()
	conn, err := Connect(ctx)
	if err != nil {
		return false
	}
	defer conn.Close()
	state, err := conn.SystemStateContext(ctx)
	return err == nil && state.Value.Value() == "stopping"
}

// Properties are a unit's properties, as D-Bus returns them.
type Properties map[string]any

// Get returns a property, or the zero value if this version of systemd lacks it.
func Get[T any](p Properties, name string) T {
	value, _ := p[name].(T)
	return value
}
