//go:build unix

package daemon

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/prometheus/procfs"
	"mvdan.cc/sh/v3/syntax"

	"example.com/cfn-bootstrap/internal/sys/proc"
)

// caller is this process or one of its ancestors.
type caller struct {
	pid int
	// program is the name of the executable. For a script, that is the interpreter.
	program string
	args    []string
}

// callers returns this process followed by its ancestors. Details that can't be read are left empty.
func callers() []caller {
	var lineage []caller
	for _, info := range proc.Lineage() {
		c := caller{pid: info.PID, program: info.Name}
		if process, err := procfs.NewProc(info.PID); err == nil {
			c.args, _ = process.CmdLine()
			if path, _ := process.Executable(); path != "" {
				c.program = filepath.Base(strings.TrimSuffix(path, " (deleted)"))
			}
		}
		lineage = append(lineage, c)
	}
	return lineage
}

// isHelper reports whether c is one of our own programs. A daemon started by its hooks or commands must not block it.
func (c caller) isHelper() bool { return strings.HasPrefix(c.program, "cfn-") }

func isShell(program string) bool {
	return slices.Contains([]string{"sh", "bash", "dash", "ash", "ksh", "zsh", "busybox"}, program)
}

// isLauncher reports whether a command only runs the one in its arguments.
func isLauncher(program string) bool {
	return slices.Contains([]string{
		"exec", "command", "env", "nice", "ionice", "nohup", "stdbuf", "flock", "timeout", "sudo", "su", "runuser",
		"systemd-cat",
	}, program)
}

// isEpilogue reports whether a command is trivial enough for a wrapper script to run after its daemon, so that nothing
// depends on it being reached.
func isEpilogue(program string) bool {
	return slices.Contains([]string{
		"exit", "return", "wait", "true", "false", ":", "[", "test", "echo", "printf", "date", "logger", "tee", "cat",
	}, program)
}

// areWrappers reports whether each of these ancestors, nearest first, has nothing left to do once program ends.
func areWrappers(program string, ancestors []caller) bool {
	isSubshell := func(a, b caller) bool { return a.program == b.program && slices.Equal(a.args, b.args) }
	for _, c := range slices.CompactFunc(slices.Clone(ancestors), isSubshell) {
		if isLauncher(c.program) {
			continue
		}
		if !isShell(c.program) {
			return false
		}
		script, file := c.script()
		if !endsWith(script, program) {
			return false
		}
		if file != "" {
			program = filepath.Base(file)
		}
	}
	return true
}

// script returns the text of the script that a shell is running, and its path unless it was given with -c.
func (c caller) script() (text, file string) {
	inline := false
	for i := 1; i < len(c.args); i++ {
		switch arg := c.args[i]; {
		case strings.HasPrefix(arg, "--"):
		case strings.HasPrefix(arg, "-"):
			inline = inline || strings.Contains(arg, "c")
			i += strings.Count(arg, "o") // as in -o pipefail
		case inline:
			return arg, ""
		default:
			if !filepath.IsAbs(arg) {
				arg = fmt.Sprintf("/proc/%d/cwd/%s", c.pid, arg)
			}
			if info, err := os.Stat(arg); err != nil || !info.Mode().IsRegular() {
				return "", ""
			}
			content, _ := os.ReadFile(arg)
			return string(content), arg
		}
	}
	return "", ""
}

// endsWith reports whether a script runs program, and nothing that matters after it.
func endsWith(script, program string) bool {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil || strings.Contains(script, "cfn-signal") { // a trap may run cfn-signal last, wherever it is written
		return false
	}
	source := func(n syntax.Node) string { return script[n.Pos().Offset():n.End().Offset()] }
	var called, more bool
	syntax.Walk(file, func(n syntax.Node) bool {
		call, ok := n.(*syntax.CallExpr)
		if !ok || len(call.Args) == 0 {
			return true
		}
		command := filepath.Base(strings.Trim(source(call.Args[0]), `"'`))
		launches := isLauncher(command) || isShell(command)
		switch {
		case command == program, launches && strings.Contains(source(call), program):
			called = true
		case called && !isEpilogue(command):
			more = true
		}
		return false
	})
	return called && !more
}
