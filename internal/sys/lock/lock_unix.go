//go:build unix

package lock

import (
	"errors"
	"os"
	"syscall"
)

func (f File) set(kind int16) (bool, error) {
	err := syscall.FcntlFlock(f.Fd(), syscall.F_SETLK, &syscall.Flock_t{Type: kind})
	if errors.Is(err, syscall.EAGAIN) || errors.Is(err, syscall.EACCES) {
		return false, nil
	}
	return err == nil, os.NewSyscallError("lock "+f.Name(), err)
}

// Try takes the lock exclusively if it is free, and reports whether it did.
func (f File) Try() (bool, error) { return f.set(syscall.F_WRLCK) }

// Share takes a shared lock, which other processes can hold too, and reports whether it did.
func (f File) Share() (bool, error) { return f.set(syscall.F_RDLCK) }

// Release gives the lock up, if this process holds it.
func (f File) Release() { _, _ = f.set(syscall.F_UNLCK) }

// Holder reports whether another process holds the lock, and returns its pid. The pid is 0 if the kernel can't say.
func (f File) Holder() (pid int, held bool) {
	query := syscall.Flock_t{Type: syscall.F_WRLCK}
	if err := syscall.FcntlFlock(f.Fd(), syscall.F_GETLK, &query); err != nil || query.Type == syscall.F_UNLCK {
		return 0, false
	}
	return max(int(query.Pid), 0), true
}

// Flock tries to take a BSD lock, which belongs to the open file and not to the process. It returns true if the lock is
// held elsewhere. On a file system without locks, it returns false.
func Flock(f *os.File) (busy bool) {
	return errors.Is(syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK)
}

// Funlock releases the lock that [Flock] took.
func Funlock(f *os.File) { _ = syscall.Flock(int(f.Fd()), syscall.LOCK_UN) }
