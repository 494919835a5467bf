package acl

import "os"

// RestrictLog makes a log private, if every user can read it.
func RestrictLog(f *os.File) error {
	if !IsOpenToAll(f.Name()) {
		return nil
	}
	private, err := Private()
	if err != nil {
		return err
	}
	return set(f.Name(), private.SecurityDescriptor, nil)
}

// IsRestrictedLog reports whether the log at path exists and is closed to ordinary users.
func IsRestrictedLog(path string) bool {
	_, err := os.Stat(path)
	return err == nil && !IsOpenToAll(path)
}
