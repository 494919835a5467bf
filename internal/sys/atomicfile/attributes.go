package atomicfile

import (
	"errors"
	"io/fs"
	"os"
	"time"

	"example.com/cfn-bootstrap/internal/sys/safepath"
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

// SetOnSpecial is [Attributes.Set] for a FIFO, a socket or a device of the given kind.
func (a Attributes) SetOnSpecial(path string, kind fs.FileMode) error {
	return errors.Join(safepath.Chown(path, kind, a.UID, a.GID), safepath.Chmod(path, kind, a.Mode))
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
		err = c.Want.Set(f) // closing a directory even for a moment would break its users
	default:
		err = c.Want.replace(f, have)
	}
	return WrapPathError(c.Path, errors.Join(err, SetModTime(f, c.ModTime)))
}
