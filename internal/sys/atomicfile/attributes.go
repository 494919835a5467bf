package atomicfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// Attributes are a file's owner, group and mode, the last as chmod(2) takes it.
type Attributes struct {
	UID  int    `json:"uid,omitempty"`
	GID  int    `json:"gid,omitempty"`
	Mode uint32 `json:"mode,omitempty"`
}

// SameOwner reports whether the owners are the same, and the groups too.
func (a Attributes) SameOwner(b Attributes) bool { return a.UID == b.UID && a.GID == b.GID }

// Set gives f the attributes: the owner first, since that clears setuid and setgid.
func (a Attributes) Set(f *os.File) error {
	info, err := f.Stat()
	if err != nil {
		return err
	}
	// Some file systems refuse even a change to what already holds.
	if !a.SameOwner(AttributesOf(info)) {
		if err := f.Chown(a.UID, a.GID); err != nil {
			return err
		}
	}
	return fchmod(f, a.Mode)
}

// replace is Set for a file that has content: at no moment does the new owner or group have the old mode's rights.
func (a Attributes) replace(f *os.File, old Attributes) error {
	if !a.SameOwner(old) {
		if err := fchmod(f, a.Mode&old.Mode&0o777); err != nil {
			return err
		}
	}
	return a.Set(f)
}

// Change is a change of attributes in place.
type Change struct {
	Path string
	// Old is what is at Path.
	Old  fs.FileInfo
	Want Attributes
	// ModTime is left as it is if this is zero.
	ModTime time.Time
	// Staged tells that Path has yet to be moved into place.
	Staged bool
}

// Change changes a file, a directory or a symbolic link at once. A link has only its owner set.
func (b *Batch) Change(c Change) error {
	if !c.Staged {
		if err := b.announceOnce(c.intent()); err != nil {
			return err
		}
	}
	if c.Old.Mode()&fs.ModeSymlink != 0 {
		return WrapPathError(c.Path, os.Lchown(c.Path, c.Want.UID, c.Want.GID))
	}
	if err := b.restrictBackup(c.Path, c.Want); err != nil {
		return err
	}
	if !c.Old.Mode().IsRegular() && !c.Old.IsDir() { // a socket can't be opened, and a device must not be
		return errors.Join(os.Lchown(c.Path, c.Want.UID, c.Want.GID), chmod(c.Path, c.Want.Mode))
	}
	f, err := OpenSame(c.Path, c.Old)
	if err != nil {
		return err
	}
	defer f.Close()
	switch have := AttributesOf(c.Old); {
	case have == c.Want:
	case c.Old.IsDir():
		err = c.Want.Set(f) // closing a directory even for a moment would break its users
	default:
		err = c.Want.replace(f, have)
	}
	return WrapPathError(c.Path, errors.Join(err, SetModTime(f, c.ModTime)))
}

// Chmod sets the mode of whatever path leads to, at once. That may be a socket or a device, so it is not opened.
func (b *Batch) Chmod(path string, mode uint32) error {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	info, err := os.Lstat(path)
	if err != nil {
		return err
	}
	want := AttributesOf(info)
	want.Mode = mode
	if err := b.announce(Intent{Op: SetAttributes, Path: path, Attributes: want}); err != nil {
		return err
	}
	if err := b.restrictBackup(path, want); err != nil {
		return err
	}
	return chmod(path, mode)
}
