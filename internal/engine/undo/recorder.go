// Package undo journals the host's state ahead of each change, and rolls the host back to that state.
//
// [Recorder] writes the journal during a run. [Rollback] reads it, and is the place to start for the other files.
package undo

import (
	"crypto/rand"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"example.com/cfn-bootstrap/internal/state/journal"
	"example.com/cfn-bootstrap/internal/sys/atomicfile"
	"example.com/cfn-bootstrap/internal/sys/proc"
)

// Recorder journals a batch's intents, which are the file changes that it is about to make, and saves the content that
// they would destroy.
type Recorder struct {
	journal *journal.Journal
	// latest is what each journalled path should hold now.
	latest map[journal.Path]atomicfile.Fingerprint
	// hasServices is true if the services' state has been recorded, or if the run has already changed the host, which
	// makes it too late.
	hasServices bool
}

// NewRecorder returns a recorder that appends to j. j may already have records, as in a resumed run.
func NewRecorder(j *journal.Journal) *Recorder {
	return &Recorder{journal: j, latest: newHistory(j.All()).latest, hasServices: j.Changed()}
}

// Record journals the intents, of which there must be at least one. It returns once the state that they would destroy
// is safe on disk. If it returns an error, the changes must not be made.
func (r *Recorder) Record(intents []atomicfile.Intent) error {
	if first := intents[0]; first.Op == atomicfile.Rename {
		rename := journal.Rename{From: journal.Path(first.Source), To: journal.Path(first.Path)}
		return r.journal.Append(journal.Record{Rename: &rename})
	}
	intents, err := withDirectoryContents(intents)
	if err != nil {
		return err
	}
	changes := make([]journal.FileChange, len(intents))
	isBackup := func(i int) bool { return i+1 < len(intents) && intents[i+1].BackedUp }
	copies := &copier{path: r.journal.Path(copiesName)}
	defer copies.close()
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, intent := range intents {
		group.Go(func() (err error) {
			changes[i], err = r.prepare(intent, isBackup(i), copies)
			return err
		})
	}
	err = group.Wait()
	for i := range changes {
		if isBackup(i) {
			changes[i].After = changes[i+1].Before
		}
	}
	if err == nil {
		err = r.append(changes, intents[0].Op)
	}
	if err != nil {
		r.dropSaved(changes)
	}
	return err
}

func (r *Recorder) append(changes []journal.FileChange, op atomicfile.Op) error {
	if slices.ContainsFunc(changes, func(c journal.FileChange) bool { return c.Saved != "" }) {
		if err := atomicfile.SyncDir(r.journal.Path("")); err != nil {
			return err
		}
	}
	add := r.journal.Append
	// A new directory destroys nothing, so its record can be synced later, with that of the first file in it.
	if op == atomicfile.MakeDir {
		add = r.journal.AppendUnsynced
	}
	if err := add(journal.Record{Files: changes}); err != nil {
		return err
	}
	for _, c := range changes {
		r.latest[c.Path] = c.After
	}
	return nil
}

// dropSaved deletes the content that was saved for changes that won't be made. The rollback may need the space.
func (r *Recorder) dropSaved(changes []journal.FileChange) {
	for _, c := range changes {
		if c.Open != "" {
			atomicfile.RemoveAside(string(c.Open))
		}
		if c.Saved != "" {
			_ = os.Remove(r.journal.Path(c.Saved))
		}
	}
}

// withDirectoryContents adds an intent for everything in a directory that is moved into place whole.
func withDirectoryContents(intents []atomicfile.Intent) ([]atomicfile.Intent, error) {
	var all []atomicfile.Intent
	for _, intent := range intents {
		if intent.Op != atomicfile.Replace || intent.BackedUp { // only a file or a link gets a backup
			all = append(all, intent)
			continue
		}
		err := filepath.WalkDir(intent.Source, func(source string, _ fs.DirEntry, err error) error {
			member := intent
			member.Path += strings.TrimPrefix(source, intent.Source)
			member.Source = source
			all = append(all, member)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return all, nil
}

// prepare saves the content that an intent would destroy, and returns the change to journal.
// For a backup it leaves After empty; the caller copies that from the original's Before.
func (r *Recorder) prepare(intent atomicfile.Intent, isBackup bool, copies *copier) (c journal.FileChange, err error) {
	c.Path = journal.Path(intent.Path)
	switch intent.Op {
	case atomicfile.MakeDir:
		c.After.Kind = atomicfile.Directory
		return c, nil
	case atomicfile.SetAttributes:
		c.Before, err = atomicfile.TakeFingerprint(intent.Path)
		c.After = c.Before
		c.After.Attributes = intent.Attributes
		if c.After.Kind == atomicfile.File && !intent.ModTime.IsZero() {
			c.After.ModTime = intent.ModTime.UnixNano()
		}
		return c, err
	case atomicfile.Replace:
		if isBackup {
			break
		}
		if c.After, err = atomicfile.TakeFingerprint(intent.Source); err != nil {
			return c, err
		}
	default:
	}
	if c.Before, err = atomicfile.Stat(intent.Path); err != nil || c.Before.Kind == atomicfile.Absent {
		return c, err
	}
	c.Saved = strings.ToLower(rand.Text()[:16])
	saved := r.journal.Path(c.Saved)
	linked, err := atomicfile.Clone(intent.Path, saved)
	if err != nil {
		return c, fmt.Errorf("cannot keep the old %s for a rollback, so it is left as it is: %w", intent.Path, err)
	}
	if c.Before.Kind == atomicfile.File && !linked && atomicfile.HasWriters(intent.Path) {
		open, err := atomicfile.PutAside(intent.Path, "open")
		if err != nil {
			return c, fmt.Errorf("a rollback would lose what a program is writing to %s: %w", intent.Path, err)
		}
		c.Open = journal.Path(open)
	}
	if intent.BackedUp {
		err = copies.copyOld(&c, saved)
	}
	return c, err
}

// TrackCommands returns a copy of runner that journals each command.
// If cfn-init is killed and leaves one running, a rollback kills that command first.
func (r *Recorder) TrackCommands(runner *proc.Runner) *proc.Runner {
	return track(r.journal, runner, killProgram)
}

// TrackPackages is like [Recorder.TrackCommands], but a rollback waits for the program, since killing a package manager
// could damage its database.
func (r *Recorder) TrackPackages(runner *proc.Runner) *proc.Runner {
	return track(r.journal, runner, awaitProgram)
}

// Checkpoint records what the journalled paths hold after the run's last step,
// so that a rollback can tell the edits that were made during the run from later ones.
func (r *Recorder) Checkpoint() {
	var checkpoint journal.Checkpoint
	for path, expected := range r.latest {
		if now, err := expected.Refresh(string(path)); err == nil && now != expected {
			checkpoint.Files = append(checkpoint.Files, journal.FileChange{Path: path, After: now})
			r.latest[path] = now
		}
	}
	r.journal.Note(journal.Record{Checkpoint: &checkpoint})
}
