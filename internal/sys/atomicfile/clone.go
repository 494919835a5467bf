package atomicfile

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"example.com/cfn-bootstrap/internal/sys/safepath"
)

// Clone creates to as a hard link to path, and returns true. If it can't link, it makes a durable copy with the same
// attributes, modification time, SELinux label and ACL, and returns false.
func Clone(path, to string) (linked bool, _ error) {
	if err := safepath.HardLink(path, to); err == nil {
		return true, nil
	}
	info, err := safepath.Lstat(path)
	if err != nil {
		return false, err
	}
	return false, duplicate(path, to, info, AttributesOf(info), anyAttribute)
}

// Recreate durably creates the file to as a copy of an earlier state of path. The file gets the given content, the
// attributes and modification time in was, and the SELinux label and ACL that path has now.
func Recreate(path, to string, content io.Reader, was Fingerprint) error {
	return create(to, content, was.Attributes, time.Unix(0, was.ModTime), func(f *os.File) {
		CopyExtended(f, path, anyAttribute)
	})
}

func anyAttribute(string) bool { return true }

// CopyPrivately copies the content at path to a file that only this user can read, making its directory if necessary.
// The copy appears under its name only when it is complete, but it is not synced.
func CopyPrivately(path, to string) error {
	in, err := os.Open(path)
	if err != nil {
		return err
	}
	defer in.Close()
	if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
		return err
	}
	temp := filepath.Join(filepath.Dir(to), ".copying")
	_ = os.Remove(temp) // a kill may have left it
	defer os.Remove(temp)
	out, err := CreatePrivate(temp)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	if err := errors.Join(err, out.Close()); err != nil {
		return err
	}
	return rename(temp, to)
}

// Restore atomically replaces path with a [Clone] of saved. The caller must sync the directory.
func (s *Stage) Restore(saved, path string) error {
	return s.replace(path, func(temp string) error {
		_, err := Clone(saved, temp)
		return err
	})
}

// replace calls create to make a file under a temporary name, and then renames that file to path.
func (s *Stage) replace(path string, create func(temp string) error) error {
	temp := s.TempName(filepath.Dir(path))
	s.syncList()
	defer os.Remove(temp) // rename leaves temp behind if temp and path are links to one file
	if err := create(temp); err != nil {
		return WrapPathError(path, err)
	}
	return putInPlace(temp, path)
}

func putInPlace(temp, path string) error {
	err := rename(temp, path)
	if isMountPoint(err) {
		err = overwrite(path, temp)
	}
	return WrapPathError(path, err)
}

// duplicate copies a file or a symbolic link. The copy gets the attributes want, and the extended attributes for which
// keep returns true.
func duplicate(path, to string, info fs.FileInfo, want Attributes, keep func(name string) bool) error {
	if link, err := safepath.ReadLink(path); err == nil {
		err = safepath.Symlink(link.Target, to)
		_ = safepath.Chown(to, fs.ModeSymlink, want.UID, want.GID) // without root, the copy stays ours
		return err
	}
	if !info.Mode().IsRegular() {
		return errors.New("it is not a regular file")
	}
	in, err := OpenSame(path, info)
	if err != nil {
		return err
	}
	defer in.Close()
	return create(to, in, want, info.ModTime(), func(f *os.File) { CopyExtended(f, path, keep) })
}

// create durably makes a new file.
func create(path string, content io.Reader, want Attributes, modTime time.Time, setExtended func(*os.File)) error {
	out, err := CreatePrivate(path)
	if err != nil {
		return err
	}
	defer out.Close()
	if _, err := io.Copy(out, content); err != nil {
		return err
	}
	_ = want.Set(out) // without root, the file stays ours and private
	setExtended(out)  // after chown, which drops capabilities
	return errors.Join(SetModTime(out, modTime), syncFile(out))
}
