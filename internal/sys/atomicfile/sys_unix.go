//go:build unix

package atomicfile

import (
	"errors"
	"io/fs"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"example.com/cfn-bootstrap/internal/sys/safepath"
)

const (
	noFollow = unix.O_NOFOLLOW
	// nonBlock keeps opening a FIFO from blocking. For a regular file, it also saves package os four system calls.
	nonBlock = unix.O_NONBLOCK
)

// AttributesOf returns the attributes in the result of a stat.
func AttributesOf(info fs.FileInfo) Attributes {
	stat := info.Sys().(*syscall.Stat_t)
	mode := uint32(stat.Mode) //nolint:unconvert // its type differs by system
	return Attributes{UID: int(stat.Uid), GID: int(stat.Gid), Mode: mode & 0o7777}
}

// HasOtherNames reports whether a file has other hard links, which a change in place would also affect.
func HasOtherNames(info fs.FileInfo) bool { return info.Sys().(*syscall.Stat_t).Nlink > 1 }

// Umask returns the process's umask. The only way to read it is to change it briefly.
func Umask() uint32 {
	umask := unix.Umask(0o077)
	unix.Umask(umask)
	return uint32(umask)
}

// CopyExtended copies to the file to those extended attributes of path for which keep returns true. It ignores errors.
func CopyExtended(to *os.File, path string, keep func(name string) bool) {
	size, _ := unix.Llistxattr(path, nil)
	if size <= 0 {
		return
	}
	from, err := safepath.OpenFile(path, os.O_RDONLY|noFollow|nonBlock, 0)
	if err != nil {
		return
	}
	defer from.Close()
	buffer := make([]byte, 64<<10) // the kernel's limit for the list, and for a value
	size, _ = unix.Flistxattr(int(from.Fd()), buffer)
	for name := range strings.SplitSeq(string(buffer[:max(size, 0)]), "\x00") {
		if size, err := unix.Fgetxattr(int(from.Fd()), name, buffer); err == nil && keep(name) {
			_ = unix.Fsetxattr(int(to.Fd()), name, buffer[:size], 0)
		}
	}
}

func hasACL(path string) bool {
	size, _ := unix.Lgetxattr(path, "system.posix_acl_access", nil)
	return size > 0
}

// IsNotDirectory reports whether err says that one of a path's parents is not a directory.
func IsNotDirectory(err error) bool { return errors.Is(err, unix.ENOTDIR) }

// IsCrossDevice reports whether err says that a link or a rename would lead to another file system.
func IsCrossDevice(err error) bool { return errors.Is(err, unix.EXDEV) }

func isMountPoint(err error) bool { return errors.Is(err, unix.EBUSY) }

func isUnsupported(err error) bool {
	return errors.Is(err, unix.EINVAL) || errors.Is(err, errors.ErrUnsupported)
}

// withoutPath returns the errno inside err, or err itself if there is none.
func withoutPath(err error) error {
	if errno, ok := errors.AsType[unix.Errno](err); ok {
		return errno
	}
	return err
}

func deviceOf(f *os.File) (uint64, error) {
	var stat unix.Stat_t
	err := unix.Fstat(int(f.Fd()), &stat)
	return uint64(stat.Dev), err //nolint:unconvert // its type differs by system
}

func fchmod(f *os.File, mode uint32) error {
	return os.NewSyscallError("chmod", unix.Fchmod(int(f.Fd()), mode))
}

func rename(from, to string) error { return safepath.Rename(from, to) }

func lock(f *os.File) error    { return unix.Flock(int(f.Fd()), unix.LOCK_EX) }
func tryLock(f *os.File) error { return unix.Flock(int(f.Fd()), unix.LOCK_EX|unix.LOCK_NB) }

// NewOwner returns the owner and group that a file would get if we created it in dir, which may be nil. Mode is zero.
func NewOwner(dir fs.FileInfo) Attributes {
	a := Attributes{UID: os.Geteuid(), GID: os.Getegid()}
	if dir != nil && dir.Mode()&fs.ModeSetgid != 0 {
		a.GID = AttributesOf(dir).GID
	}
	return a
}

// Create makes a new, private file.
func Create(path string) (*os.File, error) { return safepath.OpenFile(path, CreateFlags, 0o600) }

// SyncDir makes the changes to a directory's entries durable.
func SyncDir(dir string) error {
	f, err := os.OpenFile(dir, os.O_RDONLY|unix.O_DIRECTORY, 0)
	if errors.Is(err, fs.ErrPermission) {
		return nil // a directory can be writable and yet not readable
	} else if err != nil {
		return err
	}
	defer f.Close()
	return syncFile(f)
}

// CreatePrivate makes a new file for secret content. On Unix it is the same as [Create].
func CreatePrivate(path string) (*os.File, error) { return Create(path) }

// Supported returns the part of a that the system can store. On Unix that is all of it.
func (a Attributes) Supported() Attributes { return a }

// IsLink reports whether info describes a symbolic link.
func IsLink(info fs.FileInfo) bool { return info.Mode()&fs.ModeSymlink != 0 }
