// Package paths knows where the helpers keep things on this machine.
package paths

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
)

// VarVariable names a directory to use in place of /var, for trials that must leave the host alone.
const VarVariable = "CFN_BOOTSTRAP_VAR"

// Var is the directory that holds state, logs and run-time files: /var, or C:\cfn on Windows.
type Var string

// FromEnvironment returns /var or its replacement.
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

// Real returns a path as an absolute one without links among its parents, as far as those exist.
func Real(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if dir, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil {
		return filepath.Join(dir, filepath.Base(path))
	}
	return path
}

// TrimSeparators removes those at the end of a path, and unlike cleaning it nothing else.
func TrimSeparators(path string) string {
	return strings.TrimRightFunc(path, func(r rune) bool { return r == '/' || r == filepath.Separator })
}

// Below returns the place of an absolute path in a tree that is rooted at dir. A drive's letter is left out.
func Below(dir, path string) string {
	return filepath.Join(dir, strings.TrimPrefix(path, filepath.VolumeName(path)))
}
