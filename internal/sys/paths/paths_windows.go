package paths

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/windows"

	"example.com/cfn-bootstrap/internal/sys/acl"
)

// Config returns the directory of the helpers' configuration, usually C:\cfn.
func Config() string {
	system, _ := windows.GetSystemWindowsDirectory() // a fallback for when a command's env lacks SystemDrive
	return cmp.Or(os.Getenv("SystemDrive"), filepath.VolumeName(system), "C:") + `\cfn`
}

// Scratch lists the shared directories for large temporary files.
func Scratch() []string { return []string{os.TempDir()} }

// Key returns a form of a clean path for comparing with others. On Windows that is the path in lower case.
func Key(path string) string { return strings.ToLower(path) }

func systemVar() Var { return Var(Config()) }

// Lib returns the state directory of a program.
func (v Var) Lib(program string) string { return filepath.Join(string(v), program) }

// Prepare creates the subdirectories. It ignores errors, which are reported when a directory is used.
func (v Var) Prepare() {
	_ = os.MkdirAll(v.Log(""), 0o777)
	for _, dir := range []string{v.Lib("cfn-init"), v.Lib("cfn-hup"), v.Run("")} {
		_ = acl.MkdirPrivate(dir)
	}
}

// UserDataLog returns the log of the agent that runs UserData: EC2Launch v2.
func (Var) UserDataLog() string { return os.Getenv("ProgramData") + `\Amazon\EC2Launch\log\agent.log` }
