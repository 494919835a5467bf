//go:build unix

package acl

import (
	"os"
	"os/user"
	"strconv"
)

const restrictedLogMode = 0o640

// RestrictLog limits a log to its owner and to the group adm, if that exists, as cloud-init does with its own logs. If
// the log is not empty and is already closed to others, the administrator's settings are left alone.
func RestrictLog(f *os.File) error {
	info, err := f.Stat()
	if err != nil || !info.Mode().IsRegular() || info.Size() > 0 && info.Mode()&0o007 == 0 {
		return err
	}
	if err := f.Chmod(restrictedLogMode); err != nil {
		return err
	}
	if group, err := user.LookupGroup("adm"); err == nil {
		gid, _ := strconv.Atoi(group.Gid) // os/user has already checked that it is a number
		_ = f.Chown(-1, gid)              // without root, the log keeps our own group
	}
	return nil
}

// IsRestrictedLog reports whether the log at path has the mode that [RestrictLog] sets.
func IsRestrictedLog(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode() == restrictedLogMode
}
