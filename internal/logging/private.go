package logging

import (
	"errors"
	"io/fs"
	"os"

	"example.com/cfn-bootstrap/internal/sys/acl"
	"example.com/cfn-bootstrap/internal/sys/safepath"
)

// MakePrivate restricts a log and its rotated files to administrators. It creates the log if it is missing, so that the
// log is private from its first line. It skips files that this process can't open for writing.
func MakePrivate(path string) error {
	var errs []error
	for n := range maxBackups + 1 {
		flags := os.O_WRONLY | os.O_APPEND
		if n == 0 {
			flags |= os.O_CREATE
		}
		if f, err := safepath.OpenFile(rotatedName(path, n), flags, privateMode); err == nil {
			errs = append(errs, acl.RestrictLog(f), f.Close())
		}
	}
	return errors.Join(errs...)
}

const (
	publicMode  fs.FileMode = 0o644
	privateMode fs.FileMode = 0o640
)

// openLog opens a log for appending. If the log is new and its rotated predecessor was private, it is made private too,
// whichever process creates it.
func openLog(path string) (*os.File, error) {
	if _, err := os.Stat(path); err != nil && acl.IsRestrictedLog(rotatedName(path, 1)) {
		if err := MakePrivate(path); err != nil {
			return nil, err
		}
	}
	return safepath.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, publicMode)
}
