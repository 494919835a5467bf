package safepath

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// OpenFile is like [os.OpenFile], but follows only trusted links. With O_NOFOLLOW, it doesn't follow a link at the
// path's end at all.
func OpenFile(path string, flag int, perm fs.FileMode) (*os.File, error) {
	if flag&os.O_CREATE == 0 {
		perm = 0 // openat2 rejects a mode without O_CREAT
	}
	fd, err := openLast(path, flag, uint32(perm))
	if errors.Is(err, unix.ELOOP) && flag&unix.O_NOFOLLOW == 0 {
		var target string
		if target, err = resolve(path); err == nil {
			fd, err = openWithoutLinks(target, flag, uint32(perm))
		}
	}
	if err != nil {
		return nil, pathError("open", path, err)
	}
	return os.NewFile(uintptr(fd), path), nil
}

// Lstat is like [os.Lstat], but follows only trusted links among the path's parents.
func Lstat(path string) (fs.FileInfo, error) {
	f, err := OpenFile(path, unix.O_PATH|unix.O_NOFOLLOW, 0)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return f.Stat()
}

// Mkdir is like [os.Mkdir], but follows only trusted links.
func Mkdir(path string, perm fs.FileMode) error {
	return inParent("mkdir", path, func(dir int, name string) error { return unix.Mkdirat(dir, name, uint32(perm)) })
}

// Symlink is like [os.Symlink], but follows only trusted links.
func Symlink(target, path string) error {
	return inParent("symlink", path, func(dir int, name string) error { return unix.Symlinkat(target, dir, name) })
}

// Remove is like [os.Remove], but follows only trusted links.
func Remove(path string) error {
	return inParent("remove", path, func(dir int, name string) error {
		if err := unix.Unlinkat(dir, name, 0); !errors.Is(err, unix.EISDIR) {
			return err
		}
		return unix.Unlinkat(dir, name, unix.AT_REMOVEDIR)
	})
}

// Rename is like [os.Rename], but follows only trusted links.
func Rename(from, to string) error {
	return inParent("rename", from, func(fromDir int, fromName string) error {
		return inParent("rename", to, func(toDir int, toName string) error {
			return unix.Renameat(fromDir, fromName, toDir, toName)
		})
	})
}

// HardLink creates link as a hard link to path. It doesn't follow a symbolic link at path.
func HardLink(path, link string) error {
	return inParent("link", path, func(fromDir int, fromName string) error {
		return inParent("link", link, func(toDir int, toName string) error {
			return unix.Linkat(fromDir, fromName, toDir, toName, 0)
		})
	})
}

// GiveName links f, which was opened with O_TMPFILE, into the file system at path.
func GiveName(f *os.File, path string) error {
	return inParent("link", path, func(dir int, name string) error {
		return unix.Linkat(unix.AT_FDCWD, pathOf(f), dir, name, unix.AT_SYMLINK_FOLLOW)
	})
}

// Chown sets the owner of a symbolic link or a special file, which can't be opened normally. It fails unless the file
// is of the given kind.
func Chown(path string, kind fs.FileMode, uid, gid int) error {
	return onFile("chown", path, kind, func(f *os.File) error {
		return unix.Fchownat(int(f.Fd()), "", uid, gid, unix.AT_EMPTY_PATH)
	})
}

// Chmod sets the mode of a special file, as chmod(2) takes it. It fails unless the file is of that kind.
func Chmod(path string, kind fs.FileMode, mode uint32) error {
	return onFile("chmod", path, kind, func(f *os.File) error { return unix.Chmod(pathOf(f), mode) })
}

func pathOf(f *os.File) string { return fmt.Sprintf("/proc/self/fd/%d", f.Fd()) }

func inParent(op, path string, call func(dir int, name string) error) error {
	parent, name := split(path)
	dir, err := openLast(parent+"/.", unix.O_PATH|unix.O_DIRECTORY, 0)
	if err == nil {
		defer unix.Close(dir)
		err = retryOnEINTR(func() error { return call(dir, name) })
	}
	return pathError(op, path, err)
}

func onFile(op, path string, kind fs.FileMode, call func(*os.File) error) error {
	f, err := OpenFile(path, unix.O_PATH|unix.O_NOFOLLOW, 0)
	if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil || info.Mode().Type() != kind.Type() {
		return errors.New(path + " was replaced while it was being worked on")
	}
	return pathError(op, path, retryOnEINTR(func() error { return call(f) }))
}
