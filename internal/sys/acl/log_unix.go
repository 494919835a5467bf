//go:build unix

package acl

import (
	"os"
	"os/user"
	"strconv"
)

const restrictedLogMode = 0o640

// RestrictLog leaves a log to its owner and to the group adm, where there is one, as cloud-init does with its own.
// One that is in use and that others can't read stays as its administrator has set it.
func RestrictLog(f *os.File) error {
	info, err := f.Stat()
	if err != nil || !info.Mode().IsRegular() || info.Size() > 0 && info.Mode()&0o007 == 0 {
		return err
	}
	if err := f.Chmod(restrictedLogMode); err != nil {
		return err
	}
	if group, err := user.LookupGroup("adm"); err == nil {
		gid, _ := strconv.Atoi(group.Gid) // it has been parsed as a number
		_ = f.Chown(-1, gid)              // without root, the log keeps our own group
	}
	return nil
}

// IsRestrictedLog reports whether the log at path is as [RestrictLog] leaves it.
func IsRestrictedLog(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode() == restrictedLogMode
}
