package atomicfile

import (
	"errors"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// macOS lacks syncfs, fallocate and O_TMPFILE, so these are fallbacks.

func syncVolume(*os.File) error            { return unix.Sync() }
func reserve(*os.File, int64) error        { return nil }
func isInMemory(string) bool               { return false }
func openUnnamed(string) (*os.File, error) { return nil, errors.ErrUnsupported }

// SetModTime sets a file's times, unless t is zero.
func SetModTime(f *os.File, t time.Time) error {
	if t.IsZero() {
		return nil
	}
	value := unix.NsecToTimeval(t.UnixNano())
	return unix.Futimes(int(f.Fd()), []unix.Timeval{value, value})
}

// MakeNode fails, as macOS has no mknodat.
func MakeNode(*os.Root, string, fs.FileMode, uint32, uint32) error { return errors.ErrUnsupported }

// HasWriters is always false on macOS, which can't tell whether a process has a file open for writing.
func HasWriters(string) bool { return false }
