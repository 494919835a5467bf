package undo

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"example.com/cfn-bootstrap/internal/state/journal"
	"example.com/cfn-bootstrap/internal/state/kept"
	"example.com/cfn-bootstrap/internal/sys/atomicfile"
	"example.com/cfn-bootstrap/internal/sys/safepath"
)

// This file enforces the rule that a rollback deletes only bytes that the run wrote.
// Other content is left in place, or moved to the kept store.

// findChanged adds to r.left the paths that someone has written to since the run's last step.
// That content is in use, so the rollback leaves it in place.
//
// It must run before anything is undone, so that writes by an undo command or a stopping service don't count.
func (r *rollback) findChanged() {
	if !r.stepsEnded {
		return
	}
	changes := map[journal.Path][]change{}
	for i, record := range r.Journal.Records {
		for _, c := range r.pendingChanges(i, record) {
			if !c.keepsContent() {
				changes[c.Path] = append(changes[c.Path], c)
			}
		}
	}
	for path, ofPath := range changes {
		now, err := r.latest[path].Refresh(string(path))
		isKnown := func(c change) bool { return r.isReplaceable(c, now) || r.hasOldContent(c) }
		if err == nil && now.Kind != atomicfile.Absent && !now.SameContent(r.latest[path]) &&
			!slices.ContainsFunc(ofPath, isKnown) {
			r.left[path] = errChanged
		}
	}
}

// isReplaceable reports whether now, the current content of a change's path, can be deleted without losing data.
func (r *rollback) isReplaceable(c change, now atomicfile.Fingerprint) bool {
	switch now.Kind {
	case atomicfile.Absent:
		return true
	case atomicfile.Directory:
		return false
	default:
		// A backup is a hard link to a file in the journal, so deleting it loses nothing, even if it has been written
		// to.
		isBackup := c.backupOf != nil && r.isOldFile(string(c.Path), *c.backupOf)
		return now.SameContent(c.After) || r.written[contentOf(now)] || isBackup
	}
}

// keepIfForeign adds what is at a change's path to the kept store, unless the run wrote it or it is the old content.
// A directory is moved, so its path is free afterwards.
func (r *rollback) keepIfForeign(c change) error {
	path := string(c.Path)
	if r.DryRun && r.visited[c.Path] { // a real rollback would have changed it by now
		return nil
	}
	r.visited[c.Path] = true
	now, err := atomicfile.TakeFingerprint(path)
	if err != nil || r.isReplaceable(c, now) || r.hasOldContent(c) {
		return err
	}
	if now.Kind == atomicfile.Directory && !r.DryRun && safepath.Remove(path) == nil { // it was empty
		return nil
	}
	return r.keep(path)
}

// keep adds what is at path to the kept store, and lists its new location in the result.
func (r *rollback) keep(path string) error { return r.keepAs(path, path) }

func (r *rollback) keepAs(source, path string) error {
	return r.act("keep what the run didn't write in "+path, func() error {
		place, err := r.State.Kept().Add(source, path, r.Journal.Header.Started)
		if err != nil {
			return fmt.Errorf("it has content that the run didn't write, which can't be kept elsewhere: %w", err)
		}
		r.staying = slices.DeleteFunc(r.staying, func(dir string) bool { return isWithin(dir, path) })
		kept := fmt.Sprintf("%s had content that the run didn't write, which is in %s", path, place)
		r.result.Kept = append(r.result.Kept, kept)
		return nil
	})
}

// keepOld is for a path that can't be restored. It adds the old content to the kept store, since the journal will be
// deleted, and returns reason with the content's location appended.
func (r *rollback) keepOld(c change, reason error) error {
	if c.Saved == "" || errors.Is(reason, errOverwritten) {
		return reason
	}
	old, err := r.oldContent(c)
	if err != nil {
		return reason
	}
	return r.keepOldAt(old, string(c.Path), reason)
}

func (r *rollback) keepOldAt(old, path string, reason error) error {
	if r.DryRun || isAbsent(old) {
		return reason
	}
	if info, err := os.Lstat(old); err == nil && info.IsDir() { // moving it would keep a second try from finding it
		return fmt.Errorf("%w; the old one is %s", reason, r.State.Kept().PointTo(old, r.Journal.Header.Started))
	}
	place, err := r.State.Kept().Add(old, path, r.Journal.Header.Started)
	if err != nil {
		return fmt.Errorf("%w; copy the old file from %s before the next run, since it can't be kept: %w",
			reason, old, err)
	}
	return fmt.Errorf("%w; the old one is %s", reason, place)
}

// KeepUnrestored must be called before a journal is removed. If the journal has version 1, and its run failed or was
// rolled back, the old files that were not restored are added to store. The release that wrote version 1 told users to
// look for those files in the journal. For any other journal, it does nothing.
func KeepUnrestored(j *journal.Journal, store kept.Store) error {
	if j.Header.Version != 1 || j.Failure() == "" && !slices.ContainsFunc(j.Records, isEndOfRollback) {
		return nil
	}
	r := rollback{Options: Options{Journal: j}, history: newHistory(j.Records)}
	for i, record := range j.Records {
		for _, c := range r.pendingChanges(i, record) {
			if c.Saved == "" || isAbsent(j.Path(c.Saved)) || r.hasOldContent(c) {
				continue
			}
			if _, err := store.Add(j.Path(c.Saved), string(c.Path), j.Header.Started); err != nil {
				return err
			}
		}
	}
	return nil
}

func isEndOfRollback(r journal.Record) bool { return r.RolledBack }
