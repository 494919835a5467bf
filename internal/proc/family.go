package proc

import (
	"fmt"
	"os"
	"strings"
)

// Info is what the kernel tells about a process.
type Info struct {
	PID, Parent, Group int
	Name               string
}

func (i Info) String() string { return fmt.Sprintf("%s (pid %d)", i.Name, i.PID) }

// Inspect describes a live process. For any other it still returns an Info fit for a message.
func Inspect(pid int) (info Info, alive bool) {
	info = Info{PID: pid, Name: "a process"}
	data, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	// The name is in brackets, and may hold brackets itself.
	stat := string(data)
	start, end := strings.IndexByte(stat, '('), strings.LastIndexByte(stat, ')')
	if start < 0 || end < start {
		return info, false
	}
	info.Name = stat[start+1 : end]
	var state string
	_, err := fmt.Sscan(stat[end+1:], &state, &info.Parent, &info.Group)
	return info, err == nil && state != "Z"
}

// Lineage returns this process and then its ancestors.
func Lineage() []Info {
	var lineage []Info
	for info, alive := Inspect(os.Getpid()); alive; info, alive = Inspect(info.Parent) {
		lineage = append(lineage, info)
	}
	return lineage
}

// DescendsFrom reports whether pid is this process or an ancestor of it.
func DescendsFrom(pid int) bool {
	for _, info := range Lineage() {
		if info.PID == pid {
			return true
		}
	}
	return false
}
