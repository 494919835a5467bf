//go:build unix

package paths

import (
	"os"
	"path/filepath"
)

// Config returns the directory of the helpers' configuration.
func Config() string { return "/etc/cfn" }

// Scratch lists the shared directories for large temporary files, best first.
func Scratch() []string { return []string{"/var/tmp", os.TempDir()} }

// Key returns a form of a clean path for comparing with others. On Unix that is the path itself.
func Key(path string) string { return path }

func systemVar() Var { return "/var" }

// Lib returns the state directory of a program.
func (v Var) Lib(program string) string { return filepath.Join(string(v), "lib", program) }

// Prepare creates the subdirectories of a replacement for /var. It leaves the real /var alone.
func (v Var) Prepare() {
	if v.IsSystem() {
		return
	}
	for _, dir := range []string{v.Log(""), v.Lib(""), v.Run("")} {
		_ = os.MkdirAll(dir, 0o755) // a failure is reported when the directory is used
	}
}

// UserDataLog returns the log of the agent that runs UserData.
func (v Var) UserDataLog() string { return v.Log("cloud-init-output.log") }
