package atomicfile

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Clone gives what is at path the further name to. Where it can't, it
// makes a durable copy with the same attributes, time, label and ACL.
func Clone(path, to string) error {
	if err := HardLink(path, to); err == nil {
		return nil
	}
	info, err := os.Lstat(path)
	if err != nil {
		return err
	}
	return duplicate(path, to, info, AttributesOf(info), anyAttribute, syncFile)
}

// Snapshot copies a file with its attributes, time, label and ACL. It doesn't wait for the disk: [Sync] does.
func Snapshot(path, to string) error {
	info, err := os.Lstat(path)
	if err != nil {
		return err
	}
	return duplicate(path, to, info, AttributesOf(info), anyAttribute, func(*os.File) error { return nil })
}

func anyAttribute(string) bool { return true }

// Sync returns once a file's content is on the disk.
func Sync(path string) error {
	f, err := os.OpenFile(path, syncFlags, 0)
	if err != nil {
		return err
	}
	defer f.Close()
	return syncFile(f)
}

// CopyPrivately copies the content at path to a file for this user alone, making its directory if need be.
// The copy has its name only once it is whole, but is not synced.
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

// Restore atomically puts a clone of saved at path. The caller syncs the directory.
func (s *Stage) Restore(saved, path string) error {
	return s.replace(path, func(temp string) error { return Clone(saved, temp) })
}

// replace puts at path what create makes under a temporary name.
func (s *Stage) replace(path string, create func(temp string) error) error {
	temp := s.TempName(filepath.Dir(path))
	s.syncList()
	defer os.Remove(temp) // a rename does nothing if both names are one file already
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

// duplicate copies a file or a symbolic link. The copy gets want, and the extended attributes that keep accepts,
// and is then passed to finish.
func duplicate(
	path, to string, info fs.FileInfo, want Attributes, keep func(name string) bool, finish func(*os.File) error,
) error {
	if target, err := os.Readlink(path); err == nil {
		err = os.Symlink(target, to)
		_ = os.Lchown(to, want.UID, want.GID) // without root, the copy stays ours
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
	out, err := CreatePrivate(to)
	if err != nil {
		return err
	}
	defer out.Close()
	if _, err := io.Copy(out, in); err != nil {
		return err
	}
	_ = want.Set(out)             // without root, the copy stays ours and private
	CopyExtended(out, path, keep) // after the owner, since setting that drops capabilities
	return errors.Join(SetModTime(out, info.ModTime()), finish(out))
}
