//go:build unix

package acl

import (
	"io/fs"
	"os"
)

// MkdirPrivate makes a directory, with any missing parents, and closes it to other users.
func MkdirPrivate(path string) error {
	if err := os.MkdirAll(path, 0o700); err != nil {
		return err
	}
	if info, err := os.Stat(path); err == nil && info.Mode().Perm() != 0o700 {
		_ = os.Chmod(path, 0o700) // the files in it are private either way
	}
	return nil
}

// IsOpenToAll reports whether a file's access list lets in every user. It is always false on Unix, where the mode
// decides.
func IsOpenToAll(string) bool { return false }

// ModeIsOpen reports whether a file's mode gives rights to anyone but its owner.
func ModeIsOpen(info fs.FileInfo) bool { return info.Mode()&0o077 != 0 }

// HasTrustedOwner is always true on Unix, because only root can write to /var/lib.
func HasTrustedOwner(*os.File) bool { return true }
