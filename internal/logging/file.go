// Package logging writes the helpers' logs in the same format as AWS's helpers, which log shippers expect.
package logging

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"example.com/cfn-bootstrap/internal/sys/lock"
)

const (
	maxSize    = 5 << 20
	maxBackups = 5
)

// File is a rotating log file that several processes can share without losing a line. The first write opens it.
// Whenever the file can't be written, output goes to Fallback instead. File is safe for concurrent use.
type File struct {
	Path     string
	Fallback io.Writer

	mu      sync.Mutex
	file    *os.File
	failing bool
}

// Write appends p, which should be whole lines. It never fails: a log must not stop a boot.
func (f *File) Write(p []byte) (int, error) {
	if written := f.tryWrite(p); !written {
		_, _ = f.Fallback.Write(p)
	}
	return len(p), nil
}

func (f *File) tryWrite(p []byte) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	err := f.append(p)
	if err != nil && !f.failing {
		fmt.Fprintf(f.Fallback, "Logging to stderr: %v\n", err)
	}
	f.failing = err != nil
	return err == nil
}

func (f *File) append(p []byte) error {
	for {
		size, err := f.lock()
		if err != nil {
			return err
		}
		if size > 0 && size+int64(len(p)) > maxSize {
			// If rotation fails, let the log grow rather than lose lines.
			if err := f.rotate(); err == nil {
				f.close()
				continue
			}
		}
		_, err = f.file.Write(p)
		lock.Funlock(f.file)
		return err
	}
}

// lock locks the file that is currently at the path, and returns its size. It reopens the file if another process has
// rotated it.
func (f *File) lock() (int64, error) {
	for {
		if f.file == nil {
			file, err := openLog(f.Path)
			if err != nil {
				return 0, err
			}
			f.file = file
		}
		// Any user who can read the log can lock it, so wait only for a limited time.
		for wait := 50 * time.Microsecond; wait < 200*time.Millisecond; wait += wait / 2 {
			if busy := lock.Flock(f.file); !busy {
				break
			}
			time.Sleep(wait)
		}
		opened, err := f.file.Stat()
		if err != nil {
			f.close()
			return 0, err
		}
		if current, err := os.Stat(f.Path); err == nil && os.SameFile(opened, current) {
			return opened.Size(), nil
		}
		f.close()
	}
}

func (f *File) rotate() error {
	// On Windows, a reader can block renaming the log. Test for that first, so that no older log is dropped in vain.
	if err := os.Rename(f.Path, f.Path); err != nil {
		return err
	}
	for n := maxBackups - 1; n > 0; n-- {
		_ = os.Rename(rotatedName(f.Path, n), rotatedName(f.Path, n+1)) // it may not exist yet
	}
	return os.Rename(f.Path, rotatedName(f.Path, 1))
}

// rotatedName returns a log's name after n rotations.
func rotatedName(path string, n int) string {
	if n == 0 {
		return path
	}
	return fmt.Sprintf("%s.%d", path, n)
}

func (f *File) close() {
	if f.file != nil {
		// A child between fork and exec shares the descriptor, and would keep the lock.
		lock.Funlock(f.file)
		_ = f.file.Close()
		f.file = nil
	}
}

// Close releases the file. A later write opens it again.
func (f *File) Close() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.close()
}

// Tail returns up to the last n bytes of the file at path.
func Tail(path string, n int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	return io.ReadAll(io.NewSectionReader(file, max(info.Size()-n, 0), n))
}
