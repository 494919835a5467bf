package atomicfile

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/windows"

	"example.com/cfn-bootstrap/internal/sys/acl"
	filelock "example.com/cfn-bootstrap/internal/sys/lock"
	"example.com/cfn-bootstrap/internal/sys/sharedfile"
)

const (
	noFollow = windows.O_FILE_FLAG_OPEN_REPARSE_POINT
	nonBlock = 0

	// All that Windows keeps of a mode is the read-only flag.
	writable, readOnly = 0o666, 0o444

	// busyWait is how long to wait for a reader, such as a virus scanner, to close a file that is to be replaced.
	busyWait = 2 * time.Second
)

// AttributesOf returns the attributes in the result of a stat. There is no owner among them.
func AttributesOf(info fs.FileInfo) Attributes {
	if !info.Mode().IsRegular() {
		return Attributes{Mode: writable}
	}
	return Attributes{Mode: uint32(info.Mode().Perm())}.Supported()
}

// Supported returns the part of a that Windows can store: whether the file is read-only.
func (a Attributes) Supported() Attributes {
	if a.Mode&0o200 == 0 {
		return Attributes{Mode: readOnly}
	}
	return Attributes{Mode: writable}
}

// NewOwner returns zero Attributes, because they hold no owner on Windows.
func NewOwner(fs.FileInfo) Attributes { return Attributes{} }

// HasOtherNames is always false on Windows. A stat doesn't count links, and the only change made in place is to the
// read-only flag.
func HasOtherNames(fs.FileInfo) bool { return false }

// IsLink reports whether info describes a symbolic link or a junction.
func IsLink(info fs.FileInfo) bool {
	return info.Mode()&(fs.ModeSymlink|fs.ModeIrregular) != 0 && !info.IsDir()
}

// Umask returns 0, because Windows has no umask.
func Umask() uint32 { return 0 }

// Create makes a new file, which inherits its directory's access list.
func Create(path string) (*os.File, error) { return sharedfile.Open(path, CreateFlags, 0) }

// CreatePrivate makes a new file that only SYSTEM and Administrators can open.
func CreatePrivate(path string) (*os.File, error) { return createPrivate(path, CreateFlags) }

func createPrivate(path string, flag int) (*os.File, error) {
	private, err := acl.Private()
	if err != nil {
		return nil, err
	}
	return sharedfile.OpenWith(path, flag, private)
}

func openUnnamed(dir string) (*os.File, error) {
	path := filepath.Join(dir, ".cfn-"+rand.Text()+"~")
	return createPrivate(path, CreateFlags|windows.O_FILE_FLAG_DELETE_ON_CLOSE)
}

// CopyExtended copies the access list of path to the file to, if keep("acl") is true. It ignores errors.
func CopyExtended(to *os.File, path string, keep func(name string) bool) {
	if keep("acl") {
		_ = acl.Copy(to.Name(), path)
	}
}

// SetModTime sets a file's time, unless t is zero.
func SetModTime(f *os.File, t time.Time) error {
	if t.IsZero() {
		return nil
	}
	value := windows.NsecToFiletime(t.UnixNano())
	err := windows.SetFileTime(windows.Handle(f.Fd()), nil, &value, &value)
	if errors.Is(err, fs.ErrPermission) { // f is open for reading only
		return os.Chtimes(f.Name(), t, t)
	}
	return err
}

// MakeNode fails, as Windows has no FIFOs or devices among its files.
func MakeNode(*os.Root, string, fs.FileMode, uint32, uint32) error { return errors.ErrUnsupported }

// IsNotDirectory is always false, because Windows reports a path that leads through a file as not existing.
func IsNotDirectory(error) bool { return false }

// SyncDir has nothing to do: NTFS logs changes to names, and rename waits for the disk.
func SyncDir(string) error { return nil }

// syncVolume flushes f's volume if it can, which only an administrator may do, and then syncs f itself.
func syncVolume(f *os.File) error {
	if volume, err := os.OpenFile(`\\.\`+filepath.VolumeName(f.Name()), os.O_RDWR, 0); err == nil {
		_ = volume.Sync()
		_ = volume.Close()
	}
	return syncFile(f)
}

func deviceOf(f *os.File) (uint64, error) {
	var info windows.ByHandleFileInformation
	err := windows.GetFileInformationByHandle(windows.Handle(f.Fd()), &info)
	return uint64(info.VolumeSerialNumber), err
}

// rename renames from to to, even if the file there is read-only or is a running program.
func rename(from, to string) error {
	err := move(from, to)
	if isBusy(err) {
		_ = os.Chmod(to, writable)
		err = move(from, to)
	}
	for deadline := time.Now().Add(busyWait); isBusy(err) && time.Now().Before(deadline); err = move(from, to) {
		time.Sleep(20 * time.Millisecond)
	}
	if info, statErr := os.Lstat(to); !isBusy(err) || statErr != nil || info.IsDir() {
		return err
	}
	// A running program can't be replaced, but it can be moved aside. It stays there for as long as it runs.
	aside := from + "old"
	if err := move(to, aside); err != nil {
		return err
	}
	if err := move(from, to); err != nil {
		return errors.Join(err, move(aside, to))
	}
	_ = os.Remove(aside)
	return nil
}

func move(from, to string) error {
	source, err := sharedfile.LongName(from)
	if err != nil {
		return err
	}
	target, err := sharedfile.LongName(to)
	if err != nil {
		return err
	}
	return windows.MoveFileEx(source, target, windows.MOVEFILE_REPLACE_EXISTING|windows.MOVEFILE_WRITE_THROUGH)
}

// IsCrossDevice reports whether err says that a link or a rename would lead to another volume.
func IsCrossDevice(err error) bool { return errors.Is(err, windows.ERROR_NOT_SAME_DEVICE) }

func isBusy(err error) bool {
	return errors.Is(err, windows.ERROR_ACCESS_DENIED) || errors.Is(err, windows.ERROR_SHARING_VIOLATION)
}

func isUnsupported(err error) bool {
	return errors.Is(err, windows.ERROR_INVALID_FUNCTION) || errors.Is(err, errors.ErrUnsupported)
}

// withoutPath returns the Windows error code inside err, or err itself if there is none.
func withoutPath(err error) error {
	if errno, ok := errors.AsType[windows.Errno](err); ok {
		return errno
	}
	return err
}

func tryLock(f *os.File) error {
	if busy := filelock.Flock(f); busy {
		return windows.ERROR_LOCK_VIOLATION
	}
	return nil
}

func lock(f *os.File) error                { return tryLock(f) }
func fchmod(f *os.File, mode uint32) error { return os.Chmod(f.Name(), fs.FileMode(mode)) }
func reserve(*os.File, int64) error        { return nil }
func hasACL(string) bool                   { return false }
func isInMemory(string) bool               { return false }
func isMountPoint(error) bool              { return false }

// HasWriters is always false on Windows, which can't tell whether a process has a file open for writing.
func HasWriters(string) bool { return false }
