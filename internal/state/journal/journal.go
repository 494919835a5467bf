// Package journal records what a run is about to change, and how far it has got, so that the run can be rolled back or
// resumed.
//
// A journal is a directory with a log, and with the old content of the files that the run has replaced. The log is
// append-only JSON lines: a [Header], then a [Record] on each line. An incomplete last line is ignored. The log's file
// name shows whether the run has ended, and a lock on the log shows that a process is using it.
package journal

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"example.com/cfn-bootstrap/internal/state/revision"
	"example.com/cfn-bootstrap/internal/state/stored"
	"example.com/cfn-bootstrap/internal/sys/atomicfile"
	"example.com/cfn-bootstrap/internal/sys/lock"
)

const (
	// version is the log's format. Version 2 added the records of service and package states.
	// A release that knows only version 1 would silently skip those in a rollback.
	version = 2

	openLog  = "open.jsonl"
	endedLog = "ended.jsonl"
)

// Journal is the open, locked journal of one run. It is not safe for concurrent use.
type Journal struct {
	Header  Header
	Records []Record

	dir   string
	stage *atomicfile.Stage
	log   lock.File
	size  int64 // bytes in the log's complete lines
	ended bool
	// unwritten holds the records that [Journal.Note] could not write.
	unwritten []Record
}

// Create starts a new journal, locks it, and syncs its header to disk. The caller must close or remove it.
func (s Store) Create(header Header) (*Journal, error) {
	header.Version = version
	name := fmt.Sprintf("%s-%d", time.Now().UTC().Format("20060102T150405.000000Z"), header.Process.PID)
	j := &Journal{Header: header, dir: filepath.Join(s.Dir, name), stage: s.Stage}
	if err := j.create(); err != nil {
		_ = j.log.Close()
		_ = os.RemoveAll(j.dir)
		return nil, fmt.Errorf("cannot start a journal, so nothing was changed: %w", err)
	}
	return j, nil
}

func (j *Journal) create() (err error) {
	if err := os.MkdirAll(j.dir, 0o700); err != nil {
		return err
	}
	if j.log, err = lock.Open(j.Path(openLog), 0o600); err != nil {
		return err
	}
	if _, err := j.log.Try(); err != nil {
		return err
	}
	if err := j.write(j.Header); err != nil {
		return err
	}
	store := filepath.Dir(j.dir)
	return errors.Join(j.log.Sync(), atomicfile.SyncDir(j.dir), atomicfile.SyncDir(store))
}

func (j *Journal) load() error {
	data, err := io.ReadAll(j.log)
	if err != nil {
		return err
	}
	data = data[:bytes.LastIndexByte(data, '\n')+1]
	lines := slices.Collect(bytes.Lines(data))
	for i, line := range lines {
		var record Record
		if i == 0 {
			j.Header, err = stored.Decode[Header](j.log.Name(), line, version)
		} else {
			err = json.Unmarshal(line, &record)
		}
		switch {
		case stored.IsNewer(err):
			return err
		case err != nil && i == len(lines)-1: // a power cut can leave a line's end on the disk, but not its start
			return nil
		case err != nil:
			return fmt.Errorf("line %d of %s is %w: %w", i+1, j.log.Name(), stored.ErrDamaged, err)
		case i > 0:
			j.Records = append(j.Records, record)
		}
		j.size += int64(len(line))
	}
	return nil
}

// Path returns the path of a file in the journal's directory.
func (j *Journal) Path(name string) string { return filepath.Join(j.dir, name) }

// Append adds a record, and returns once it is on the disk.
func (j *Journal) Append(r Record) error {
	if err := j.AppendUnsynced(r); err != nil {
		return err
	}
	return atomicfile.WrapPathError("the journal "+j.dir, j.log.Sync())
}

// AppendUnsynced adds a record without syncing.
// The record survives a kill as soon as this returns, but survives a power cut only after the next [Journal.Append].
func (j *Journal) AppendUnsynced(r Record) error {
	err := j.write(r)
	if err == nil {
		j.Records = append(j.Records, r)
	}
	return atomicfile.WrapPathError("the journal "+j.dir, err)
}

// Note adds an optional record, which only makes a later recovery more exact. It doesn't sync to disk.
// If the write fails, the record stays in memory, and [Journal.All] still returns it.
func (j *Journal) Note(r Record) {
	if j.AppendUnsynced(r) != nil {
		j.unwritten = append(j.unwritten, r)
	}
}

// All returns Records, followed by the records that [Journal.Note] could not write.
func (j *Journal) All() []Record { return slices.Concat(j.Records, j.unwritten) }

func (j *Journal) write(value any) error {
	line, err := json.Marshal(value)
	if err != nil {
		return err
	}
	// Anything after the last complete line is left from an interrupted write.
	if err := j.log.Truncate(j.size); err != nil {
		return err
	}
	n, err := j.log.WriteAt(append(line, '\n'), j.size)
	if err == nil {
		j.size += int64(n)
	}
	return err
}

// Changed reports whether the run has changed anything at all, or run a command.
func (j *Journal) Changed() bool { return slices.ContainsFunc(j.Records, Record.IsChange) }

// Revision returns the revision record from before the run, or nil if the journal has none.
func (j *Journal) Revision() *revision.Record {
	if i := slices.IndexFunc(j.Records, func(r Record) bool { return r.Revision != nil }); i >= 0 {
		return j.Records[i].Revision
	}
	return nil
}

// Failure returns the text of the run's error, or "" if no failure is recorded.
func (j *Journal) Failure() string {
	if i := slices.IndexFunc(j.Records, func(r Record) bool { return r.Failure != "" }); i >= 0 {
		return j.Records[i].Failure
	}
	return ""
}

// Ended reports whether the run, and any rollback of it, has finished.
func (j *Journal) Ended() bool { return j.ended }

// End durably marks the run as finished, so that no later run tries to recover it.
func (j *Journal) End() error { return j.setEnded(true) }

// Reopen reverses [Journal.End].
// Call it before rolling back a finished run, so that the rollback is completed later if it is interrupted.
func (j *Journal) Reopen() error { return j.setEnded(false) }

func (j *Journal) setEnded(ended bool) error {
	if j.ended == ended {
		return nil
	}
	if err := os.Rename(j.Path(logName(j.ended)), j.Path(logName(ended))); err != nil {
		return err
	}
	j.ended = ended
	return errors.Join(j.log.Sync(), atomicfile.SyncDir(j.dir))
}

func logName(ended bool) string {
	if ended {
		return endedLog
	}
	return openLog
}

// Close releases the journal's lock, so that other processes can open it.
func (j *Journal) Close() { _ = j.log.Close() }

// Name identifies the journal in its store.
func (j *Journal) Name() string { return filepath.Base(j.dir) }

// Remove closes and deletes the journal, along with the old file content that it has saved.
func (j *Journal) Remove() error {
	// Remove the log first, since it must never refer to saved content that is gone.
	err := os.Remove(j.Path(logName(j.ended)))
	j.Close()
	if err != nil {
		return err
	}
	for _, r := range j.Records {
		for _, c := range r.Files {
			if c.Open != "" {
				atomicfile.RemoveAside(string(c.Open))
			}
		}
	}
	return os.RemoveAll(j.dir)
}
