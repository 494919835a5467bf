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

// ErrInUse means that another process has the journal.
var ErrInUse = errors.New("a run is at work on the journal")

// Store is the directory that holds the journals. There are several only while runs overlap.
type Store struct {
	Dir   string
	Stage *atomicfile.Stage
}

// Entry is what a journal's file names tell.
type Entry struct {
	dir   string
	stage *atomicfile.Stage
	Ended bool
	// Resumable tells that the run has yet to send its result.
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

// AwaitsResume reports whether a run is under way that would outlast a reboot.
func (s Store) AwaitsResume() bool {
	return slices.ContainsFunc(s.List(), func(e Entry) bool { return e.Resumable })
}

// AwaitsUndo reports whether a run with --rollback, or a rollback, was cut short, and is for the next run to undo.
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

// Holder returns the process that has the journal, if another does. It must not be one that this process has open.
func (e Entry) Holder() (pid int, held bool) {
	return lock.Holder(filepath.Join(e.dir, logName(e.Ended)))
}

// Header reads a journal's first line, without taking the journal over. It must not be one that this process has open.
// The header of a journal that can't be read is empty.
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

// Open takes a journal over. It must not be one that this process has open.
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

// Sweep removes what a kill has left of journals that were being made or removed. It does its best.
func (s Store) Sweep() {
	entries := s.List()
	dirs, _ := os.ReadDir(s.Dir)
	for _, d := range dirs {
		hasLog := slices.ContainsFunc(entries, func(e Entry) bool { return e.Name() == d.Name() })
		// A new one is without its log for a moment too.
		if info, err := d.Info(); err == nil && !hasLog && time.Since(info.ModTime()) > time.Minute {
			_ = os.RemoveAll(filepath.Join(s.Dir, d.Name()))
		}
	}
}
