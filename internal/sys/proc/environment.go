package proc

import (
	"os"
	"slices"
	"strings"
)

// Environment returns this process's environment, without the systemd variables that children must not inherit. It
// never returns nil.
func Environment() []string {
	return slices.DeleteFunc(append([]string{}, os.Environ()...), func(variable string) bool {
		return strings.HasPrefix(variable, "NOTIFY_SOCKET=") || strings.HasPrefix(variable, "WATCHDOG_")
	})
}

// AddVariable appends name=value to env. It skips a variable that is too long or malformed, which would keep a program
// from starting.
func AddVariable(env []string, name, value string) []string {
	variable := name + "=" + value
	if len(variable) >= maxVariable || strings.ContainsRune(variable, 0) || strings.Contains(name, "=") {
		return env
	}
	return append(env, variable)
}
