package proc

import (
	"os"
	"slices"
	"strings"
)

// Environment returns ours, without what systemd means for this process alone. It is never nil.
func Environment() []string {
	return slices.DeleteFunc(append([]string{}, os.Environ()...), func(variable string) bool {
		return strings.HasPrefix(variable, "NOTIFY_SOCKET=") || strings.HasPrefix(variable, "WATCHDOG_")
	})
}

// AddVariable adds a variable, unless it is one that would keep a program from starting.
func AddVariable(env []string, name, value string) []string {
	variable := name + "=" + value
	if len(variable) >= maxVariable || strings.ContainsRune(variable, 0) || strings.Contains(name, "=") {
		return env
	}
	return append(env, variable)
}
