package journal

import (
	"bufio"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"example.com/cfn-bootstrap/internal/state/stored"
	"example.com/cfn-bootstrap/internal/sys/acl"
	"example.com/cfn-bootstrap/internal/sys/atomicfile"
	"example.com/cfn-bootstrap/internal/sys/lock"
	"example.com/cfn-bootstrap/internal/sys/sharedfile"
)

// ErrInUse means that another process has the journal open, or has just ended or removed it.
var ErrInUse = errors.New("another run is using the journal")

// Store is the directory that holds the journals. There are several only while runs overlap.
type Store struct {
	Dir   string
	Stage *atomicfile.Stage
}

// Entry describes a journal that has not been opened, going only by which files it has.
type Entry struct {
	dir   string
	stage *atomicfile.Stage
	Ended bool
	// Resumable is true if the run is resumable and has yet to send its result.
	Resumable bool
}

// List returns the journals, newest first.
func (s Store) List() []Entry {
	dirs, _ := os.ReadDir(s.Dir) // usually there is no such directory
	var entries []Entry
	for _, d := range slices.Backward(dirs) {
		dir := filepath.Join(s.Dir, d.Name())
		has := func(name string) bool {
			_, err := os.Lstat(filepath.Join(dir, name))
			return err == nil
		}
		if has(openLog) || has(endedLog) {
			entries = append(entries, Entry{
				dir: dir, stage: s.Stage, Ended: has(endedLog), Resumable: has(invocationName),
			})
		}
	}
	return entries
}

// AwaitsResume reports whether there is an unfinished resumable run.
func (s Store) AwaitsResume() bool {
	return slices.ContainsFunc(s.List(), func(e Entry) bool { return e.Resumable })
}

// AwaitsUndo reports whether a run with --rollback, or a rollback, was interrupted, so that the next run must undo it.
// It must not be called by a process that has a journal open.
func (s Store) AwaitsUndo() bool {
	return slices.ContainsFunc(s.List(), func(e Entry) bool {
		if e.Ended || e.Resumable {
			return false
		}
		_, held := e.Holder()
		return !held && e.Header().Rollback
	})
}

// Name identifies the journal in its store.
func (e Entry) Name() string { return filepath.Base(e.dir) }

// Holder returns the id of the process that has the journal open, if any has.
// It must not be called for a journal that this process has open.
func (e Entry) Holder() (pid int, held bool) {
	return lock.Holder(filepath.Join(e.dir, logName(e.Ended)))
}

// Header reads the journal's first line without locking the journal, and returns the zero Header if it can't.
// It must not be called for a journal that this process has open.
func (e Entry) Header() Header {
	f, err := sharedfile.Open(filepath.Join(e.dir, logName(e.Ended)), os.O_RDONLY, 0)
	if err != nil {
		return Header{}
	}
	defer f.Close()
	line, _ := bufio.NewReader(f).ReadBytes('\n')
	header, _ := stored.Decode[Header](f.Name(), line, version) // opening the journal says what is wrong
	return header
}

// Open locks and loads the journal. It returns [ErrInUse] if another process holds the lock.
// It must not be called for a journal that this process has open.
func (e Entry) Open() (*Journal, error) {
	j, err := e.lock()
	if err != nil {
		return nil, err
	}
	if err := j.load(); err != nil {
		j.Close()
		return nil, err
	}
	return j, nil
}

func (e Entry) lock() (*Journal, error) {
	f, err := sharedfile.Open(filepath.Join(e.dir, logName(e.Ended)), os.O_RDWR, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, ErrInUse // it has just been ended or removed
	}
	if err != nil {
		return nil, err
	}
	if !acl.HasTrustedOwner(f) { // any user can make C:\cfn before we do
		f.Close()
		return nil, fmt.Errorf("%s belongs to another user, and is not trusted", f.Name())
	}
	j := &Journal{dir: e.dir, stage: e.stage, log: lock.File{File: f}, ended: e.Ended}
	taken, err := j.log.Try()
	if err == nil && !taken {
		err = ErrInUse
	}
	if err != nil {
		j.Close()
		return nil, err
	}
	return j, nil
}

// Sweep removes the directories that have no log.
// A process leaves one if it is killed while creating or removing a journal. Errors are ignored.
func (s Store) Sweep() {
	entries := s.List()
	dirs, _ := os.ReadDir(s.Dir)
	for _, d := range dirs {
		hasLog := slices.ContainsFunc(entries, func(e Entry) bool { return e.Name() == d.Name() })
		// A journal that is being created also lacks its log for a moment, so skip recent directories.
		if info, err := d.Info(); err == nil && !hasLog && time.Since(info.ModTime()) > time.Minute {
			_ = os.RemoveAll(filepath.Join(s.Dir, d.Name()))
		}
	}
}
