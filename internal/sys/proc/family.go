package proc

import (
	"fmt"
	"os"
	"slices"
)

// Info describes a process.
type Info struct {
	PID, Parent, Group int
	Name               string

	started uint64
	session int
}

func (i Info) String() string { return fmt.Sprintf("%s (pid %d)", i.Name, i.PID) }

// Inspect describes the process pid, and reports whether it is alive. If it is not, the Info is still fit to print.
func Inspect(pid int) (info Info, alive bool) {
	info, alive = stat(pid)
	if !alive {
		return Info{PID: pid, Name: "a process"}, false
	}
	return info, true
}

// Lineage returns this process and then its ancestors.
func Lineage() []Info { return lineageOf(os.Getpid()) }

func lineageOf(pid int) []Info {
	var lineage []Info
	for info, alive := Inspect(pid); alive; info, alive = Inspect(info.Parent) {
		// Windows keeps the pid of a parent that has exited, and a newer process may have reused that pid.
		rulesOut := func(child Info) bool { return child.PID == info.PID || child.started < info.started }
		if slices.ContainsFunc(lineage, rulesOut) {
			break
		}
		lineage = append(lineage, info)
	}
	return lineage
}

// DescendsFrom reports whether pid is this process or an ancestor of it.
func DescendsFrom(pid int) bool { return IsDescendant(os.Getpid(), pid) }

// IsDescendant reports whether the live process pid is ancestor itself, or descends from it.
func IsDescendant(pid, ancestor int) bool {
	return slices.ContainsFunc(lineageOf(pid), func(info Info) bool { return info.PID == ancestor })
}
