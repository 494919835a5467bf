package lock

import (
	"errors"
	"os"

	"golang.org/x/sys/windows"
)

// Windows's locks block reads and writes, so the locked bytes lie far past any content. Windows doesn't say who holds a
// lock, so each holder also locks the byte at offset pidBytes plus its pid, where search can find it.
const (
	mutex    = 1 << 40
	pidBytes = 2 << 40
	maxPID   = 1 << 31

	exclusive = windows.LOCKFILE_EXCLUSIVE_LOCK
	noWait    = windows.LOCKFILE_FAIL_IMMEDIATELY
)

func at(offset int) *windows.Overlapped {
	return &windows.Overlapped{Offset: uint32(offset), OffsetHigh: uint32(offset >> 32)}
}

func (f File) lock(offset, length int, flags uint32) (bool, error) {
	err := windows.LockFileEx(windows.Handle(f.Fd()), flags, 0, uint32(length), 0, at(offset))
	if errors.Is(err, windows.ERROR_LOCK_VIOLATION) {
		return false, nil
	}
	return err == nil, os.NewSyscallError("lock "+f.Name(), err)
}

func (f File) unlock(offset, length int) {
	_ = windows.UnlockFileEx(windows.Handle(f.Fd()), 0, uint32(length), 0, at(offset))
}

// Try takes the lock if it is free, and reports whether it did.
func (f File) Try() (bool, error) {
	if taken, err := f.lock(mutex, 1, exclusive|noWait); !taken {
		return false, err
	}
	return f.Share()
}

// Share takes a shared lock, which other processes can hold too. It blocks only while a search is probing its byte.
func (f File) Share() (bool, error) { return f.lock(pidBytes+os.Getpid(), 1, exclusive) }

// Release gives the lock up, if this process holds it.
func (f File) Release() {
	f.unlock(pidBytes+os.Getpid(), 1)
	f.unlock(mutex, 1)
}

// Holder reports whether another process holds the lock, and returns its pid.
func (f File) Holder() (pid int, held bool) {
	if pid, held := f.search(0, os.Getpid()); held {
		return pid, true
	}
	return f.search(os.Getpid()+1, maxPID)
}

// search bisects a range of pids to find one whose byte is locked.
func (f File) search(from, to int) (pid int, held bool) {
	free, err := f.lock(pidBytes+from, to-from, noWait)
	if free {
		f.unlock(pidBytes+from, to-from)
	}
	if free || err != nil {
		return 0, false
	}
	if to-from == 1 {
		return from, true
	}
	middle := (from + to) / 2
	if pid, held := f.search(from, middle); held {
		return pid, true
	}
	return f.search(middle, to)
}

// Flock tries to take a lock without recording its holder. It returns true if the lock is held elsewhere.
func Flock(f *os.File) (busy bool) {
	taken, err := File{f}.lock(mutex, 1, exclusive|noWait)
	return !taken && err == nil
}

// Funlock releases the lock that [Flock] took.
func Funlock(f *os.File) { File{f}.unlock(mutex, 1) }
