// Package lock provides file locks whose holder can be identified, and which the kernel releases when the holder dies.
//
// On Unix a [File] is a POSIX record lock, so it belongs to the process: closing any descriptor of the file releases
// it, and children don't inherit it.
package lock

import (
	"context"
	"os"
	"time"

	"example.com/cfn-bootstrap/internal/retry"
	"example.com/cfn-bootstrap/internal/sys/sharedfile"
)

// File is a lock file. Closing it releases the lock.
type File struct{ *os.File }

// Open opens or creates a lock file, without locking it.
func Open(path string, perm os.FileMode) (File, error) {
	f, err := sharedfile.Open(path, os.O_RDWR|os.O_CREATE, perm)
	return File{f}, err
}

// Wait blocks until it has taken the lock, or until ctx ends.
func (f File) Wait(ctx context.Context) error {
	for {
		if ok, err := f.Try(); ok || err != nil {
			return err
		}
		if err := retry.Sleep(ctx, 50*time.Millisecond); err != nil {
			return err
		}
	}
}

// Holder is like [File.Holder], given a path. Don't use it on a file that this process has locked: on Unix, closing the
// file again would release the lock.
func Holder(path string) (pid int, held bool) {
	f, err := sharedfile.Open(path, os.O_RDONLY, 0)
	if err != nil {
		return 0, false
	}
	defer f.Close()
	return File{f}.Holder()
}
