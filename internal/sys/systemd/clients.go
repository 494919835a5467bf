package systemd

import (
	"slices"
	"strings"

	"github.com/prometheus/procfs"

	"example.com/cfn-bootstrap/internal/sys/proc"
)

// TransientPrefix starts the name of a unit that systemd-run has named itself.
const TransientPrefix = "run-"

// AwaitedBy returns the units that a process's descendants have asked systemd for, and are still waiting on.
// It goes by the command lines of systemctl and systemd-run, so some of the words may be no unit's name.
// For a unit that systemd-run has named itself, it returns [TransientPrefix].
func AwaitedBy(pid int) []string {
	processes, _ := procfs.AllProcs() // without /proc, there are none
	var units []string
	for _, p := range processes {
		name, _ := p.Comm() // it may have ended
		if name != "systemctl" && name != "systemd-run" || !proc.IsDescendant(p.PID, pid) {
			continue
		}
		args, _ := p.CmdLine()
		if name == "systemd-run" {
			units = append(units, TransientPrefix)
		}
		for _, arg := range args[min(1, len(args)):] {
			units = append(units, strings.TrimPrefix(arg, "--unit="))
		}
	}
	return slices.DeleteFunc(units, func(word string) bool { return strings.HasPrefix(word, "-") })
}
