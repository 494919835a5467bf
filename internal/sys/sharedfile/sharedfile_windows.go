package sharedfile

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/windows"
)

// Open is like [os.OpenFile], but ignores O_TRUNC and the mode. The file is always opened for reading too, because
// locking needs that.
func Open(path string, flag int, _ os.FileMode) (*os.File, error) { return OpenWith(path, flag, nil) }

// OpenWith is like [Open], but gives a newly created file the security attributes, unless they are nil.
func OpenWith(path string, flag int, security *windows.SecurityAttributes) (*os.File, error) {
	access := uint32(windows.GENERIC_READ)
	switch {
	case flag&os.O_APPEND != 0:
		access |= windows.FILE_APPEND_DATA
	case flag&(os.O_WRONLY|os.O_RDWR) != 0:
		access |= windows.GENERIC_WRITE
	}
	disposition := uint32(windows.OPEN_EXISTING)
	switch {
	case flag&os.O_EXCL != 0:
		disposition = windows.CREATE_NEW
	case flag&os.O_CREATE != 0:
		disposition = windows.OPEN_ALWAYS
	}
	const share = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE
	const fileFlags = windows.O_FILE_FLAG_OPEN_REPARSE_POINT | windows.O_FILE_FLAG_DELETE_ON_CLOSE
	attributes := windows.FILE_FLAG_BACKUP_SEMANTICS | uint32(flag)&fileFlags
	var handle windows.Handle
	name, err := LongName(path)
	if err == nil {
		handle, err = windows.CreateFile(name, access, share, security, disposition, attributes, 0)
	}
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return os.NewFile(uintptr(handle), path), nil
}

// LongName converts a path for a system call, adding the \\?\ prefix if the path is too long for MAX_PATH.
func LongName(path string) (*uint16, error) {
	if len(path) >= windows.MAX_PATH && filepath.IsAbs(path) && !strings.HasPrefix(path, `\\`) {
		path = `\\?\` + filepath.Clean(path)
	}
	return windows.UTF16PtrFromString(path)
}
