// Package paths locates the helpers' configuration, state and logs on this machine.
package paths

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
)

// VarVariable is the environment variable that names a directory to use in place of /var, for trial runs that must
// leave the host's state alone.
const VarVariable = "CFN_BOOTSTRAP_VAR"

// Var is the directory that holds state, logs and run-time files: /var, or C:\cfn on Windows.
type Var string

// FromEnvironment returns the directory named by [VarVariable], or the system's own if that is unset.
func FromEnvironment() Var {
	dir, err := filepath.Abs(cmp.Or(os.Getenv(VarVariable), string(systemVar())))
	if err != nil {
		return systemVar()
	}
	return Var(dir)
}

// Log returns the path of a log file.
func (v Var) Log(name string) string { return filepath.Join(string(v), "log", name) }

// IsSystem reports whether v is the real /var, and not a trial's replacement.
func (v Var) IsSystem() bool { return v == systemVar() }

// Run returns the path of a file that lasts until the next boot.
func (v Var) Run(name string) string { return filepath.Join(string(v), "run", name) }

// Real returns path as an absolute path, with the symbolic links among its parents resolved if the parent exists.
func Real(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if dir, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil {
		return filepath.Join(dir, filepath.Base(path))
	}
	return path
}

// TrimSeparators removes trailing separators from a path. Unlike [filepath.Clean], it changes nothing else.
func TrimSeparators(path string) string {
	return strings.TrimRightFunc(path, func(r rune) bool { return r == '/' || r == filepath.Separator })
}

// Below returns where an absolute path would be in a tree rooted at dir. Any drive letter is dropped.
func Below(dir, path string) string {
	return filepath.Join(dir, strings.TrimPrefix(path, filepath.VolumeName(path)))
}
