package systemd

import (
	"slices"
	"strings"

	"github.com/prometheus/procfs"

	"example.com/cfn-bootstrap/internal/sys/proc"
)

// TransientPrefix is how the names that systemd-run generates for its units begin.
const TransientPrefix = "run-"

// AwaitedBy returns the units that a process's descendants are waiting for. It reads the command lines of running
// systemctl and systemd-run processes, so the result may include words that are not unit names. [TransientPrefix]
// stands for a unit whose name systemd-run generates.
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
