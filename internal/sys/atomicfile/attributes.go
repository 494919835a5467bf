package atomicfile

import (
	"errors"
	"io/fs"
	"os"
	"time"

	"example.com/cfn-bootstrap/internal/sys/safepath"
)

// Attributes are a file's owner, group and mode. Mode is in the form that chmod(2) takes.
type Attributes struct {
	UID  int    `json:"uid,omitempty"`
	GID  int    `json:"gid,omitempty"`
	Mode uint32 `json:"mode,omitempty"`
}

// SameOwner reports whether a and b have the same owner and the same group.
func (a Attributes) SameOwner(b Attributes) bool { return a.UID == b.UID && a.GID == b.GID }

// Set applies the attributes to f. It sets the owner before the mode, because chown clears setuid and setgid.
func (a Attributes) Set(f *os.File) error {
	info, err := f.Stat()
	if err != nil {
		return err
	}
	// Some file systems refuse chown even if it would change nothing.
	if !a.SameOwner(AttributesOf(info)) {
		if err := f.Chown(a.UID, a.GID); err != nil {
			return err
		}
	}
	return fchmod(f, a.Mode)
}

// SetOnSpecial is like [Attributes.Set], for a FIFO, a socket or a device. It fails unless path is of the given kind.
func (a Attributes) SetOnSpecial(path string, kind fs.FileMode) error {
	return errors.Join(safepath.Chown(path, kind, a.UID, a.GID), safepath.Chmod(path, kind, a.Mode))
}

// replace is like Set, for a file that already has content. It narrows the mode first, so that the new owner and group
// never have the old mode's permissions, even briefly.
func (a Attributes) replace(f *os.File, old Attributes) error {
	if !a.SameOwner(old) {
		if err := fchmod(f, a.Mode&old.Mode&0o777); err != nil {
			return err
		}
	}
	return a.Set(f)
}

// Change describes a change to the attributes of an existing file, which is made in place.
type Change struct {
	Path string
	// Old is the stat of the file that is at Path now.
	Old  fs.FileInfo
	Want Attributes
	// ModTime is the modification time to set. Zero leaves it unchanged.
	ModTime time.Time
	// Staged is true if Path is a temporary file that has not been moved into place yet. Such a change is not
	// announced.
	Staged bool
}

// Change applies c to a file, directory or symbolic link immediately, without waiting for a commit. For a link, it sets
// only the owner and group.
func (b *Batch) Change(c Change) error {
	if !c.Staged {
		if err := b.announceOnce(c.intent()); err != nil {
			return err
		}
	}
	if c.Old.Mode()&fs.ModeSymlink != 0 {
		return WrapPathError(c.Path, safepath.Chown(c.Path, fs.ModeSymlink, c.Want.UID, c.Want.GID))
	}
	if err := b.restrictBackup(c.Path, c.Want); err != nil {
		return err
	}
	if !c.Old.Mode().IsRegular() && !c.Old.IsDir() { // a socket can't be opened, and a device must not be
		return c.Want.SetOnSpecial(c.Path, c.Old.Mode())
	}
	f, err := OpenSame(c.Path, c.Old)
	if err != nil {
		return err
	}
	defer f.Close()
	switch have := AttributesOf(c.Old); {
	case have == c.Want:
	case c.Old.IsDir():
		err = c.Want.Set(f) // narrowing a directory's mode, even briefly, would break its users
	default:
		err = c.Want.replace(f, have)
	}
	return WrapPathError(c.Path, errors.Join(err, SetModTime(f, c.ModTime)))
}
