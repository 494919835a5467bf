//go:build !linux

package safepath

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"example.com/cfn-bootstrap/internal/sys/sharedfile"
)

// Resolve is [filepath.EvalSymlinks].
func Resolve(path string) (string, error) { return filepath.EvalSymlinks(path) }

// ReadLink returns the link at path. On this system every link is trusted.
func ReadLink(path string) (Link, error) {
	target, err := os.Readlink(path)
	return Link{Path: path, Target: target}, err
}

func isOwnedBy(string, int) bool { return true }

// OpenFile is [sharedfile.Open].
func OpenFile(path string, flag int, perm fs.FileMode) (*os.File, error) {
	return sharedfile.Open(path, flag, perm)
}

// Lstat is [os.Lstat].
func Lstat(path string) (fs.FileInfo, error) { return os.Lstat(path) }

// Mkdir is [os.Mkdir].
func Mkdir(path string, perm fs.FileMode) error { return os.Mkdir(path, perm) }

// Symlink is [os.Symlink].
func Symlink(target, path string) error { return os.Symlink(target, path) }

// Remove is [os.Remove].
func Remove(path string) error { return os.Remove(path) }

// Rename is [os.Rename].
func Rename(from, to string) error { return os.Rename(from, to) }

// HardLink is [os.Link].
func HardLink(path, link string) error { return os.Link(path, link) }

// GiveName fails, as only Linux has files without a name.
func GiveName(*os.File, string) error { return errors.ErrUnsupported }

// Chown is [os.Lchown].
func Chown(path string, _ fs.FileMode, uid, gid int) error { return os.Lchown(path, uid, gid) }

// Chmod is [os.Chmod], for the permission bits alone.
func Chmod(path string, _ fs.FileMode, mode uint32) error {
	return os.Chmod(path, fs.FileMode(mode).Perm())
}
