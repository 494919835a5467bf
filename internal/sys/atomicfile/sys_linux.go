package atomicfile

import (
	"errors"
	"io/fs"
	"os"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

func syncVolume(f *os.File) error { return unix.Syncfs(int(f.Fd())) }

func reserve(f *os.File, size int64) error {
	if err := unix.Fallocate(int(f.Fd()), unix.FALLOC_FL_KEEP_SIZE, 0, size); errors.Is(err, unix.ENOSPC) {
		return err
	}
	return nil // not every file system supports fallocate
}

func isInMemory(dir string) bool {
	var stat unix.Statfs_t
	return unix.Statfs(dir, &stat) == nil && stat.Type == unix.TMPFS_MAGIC
}

func openUnnamed(dir string) (*os.File, error) {
	return os.OpenFile(dir, os.O_RDWR|unix.O_TMPFILE, 0o600)
}

// SetModTime sets a file's access and modification times, unless t is zero. It avoids unix.Futimes, which needs /proc
// to be mounted.
func SetModTime(f *os.File, t time.Time) error {
	if t.IsZero() {
		return nil
	}
	value := unix.NsecToTimespec(t.UnixNano())
	times := [2]unix.Timespec{value, value}
	_, _, errno := unix.Syscall6(unix.SYS_UTIMENSAT, f.Fd(), 0, uintptr(unsafe.Pointer(&times)), 0, 0, 0)
	if errno != 0 {
		return errno
	}
	return nil
}

// MakeNode makes a FIFO or a device node with no permissions. The caller sets them afterwards.
func MakeNode(dir *os.Root, name string, kind fs.FileMode, major, minor uint32) error {
	d, err := dir.Open(".")
	if err != nil {
		return err
	}
	defer d.Close()
	mode := uint32(unix.S_IFBLK)
	switch {
	case kind&fs.ModeNamedPipe != 0:
		mode = unix.S_IFIFO
	case kind&fs.ModeCharDevice != 0:
		mode = unix.S_IFCHR
	}
	return os.NewSyscallError("mknod", unix.Mknodat(int(d.Fd()), name, mode, int(unix.Mkdev(major, minor))))
}

// HasWriters reports whether any process has the file open for writing. It asks for a read lease, which the kernel
// refuses with EAGAIN in exactly that case.
func HasWriters(path string) bool {
	f, err := os.OpenFile(path, os.O_RDONLY|noFollow|nonBlock, 0)
	if err != nil {
		return false
	}
	defer f.Close() // closing releases the lease
	_, err = unix.FcntlInt(f.Fd(), unix.F_SETLEASE, unix.F_RDLCK)
	return errors.Is(err, unix.EAGAIN)
}
