package undo

import (
	"slices"

	"example.com/cfn-bootstrap/internal/state/journal"
	"example.com/cfn-bootstrap/internal/sys/atomicfile"
)

// history summarises a journal's records.
type history struct {
	// undone has an entry for each record that an earlier rollback has processed, by index.
	// The entry holds the paths that could not be restored.
	undone map[int]map[journal.Path]bool
	// rolledBack is true if an earlier rollback ran to its end.
	rolledBack bool

	// latest is what the run left at each path.
	latest map[journal.Path]atomicfile.Fingerprint
	// stepsEnded is true if latest was recorded after the run's last step.
	// If it is false, any change to a path may be the work of a step.
	stepsEnded bool
	// written holds the content that came from the Metadata or an archive.
	// It can be recreated, so it is safe to delete.
	written map[content]bool
}

// content is a fingerprint without the attributes.
type content struct {
	kind   atomicfile.Kind
	digest string
}

func contentOf(f atomicfile.Fingerprint) content { return content{f.Kind, f.Digest} }

func newHistory(records []journal.Record) history {
	h := history{
		undone: map[int]map[journal.Path]bool{},
		latest: map[journal.Path]atomicfile.Fingerprint{}, written: map[content]bool{},
	}
	for _, r := range records {
		switch {
		case r.Undone != nil:
			h.undone[*r.Undone] = map[journal.Path]bool{}
			for _, path := range r.Left {
				h.undone[*r.Undone][path] = true
			}
			h.rolledBack = false
		case r.RolledBack:
			h.rolledBack = true
		case r.Checkpoint != nil:
			for _, c := range r.Checkpoint.Files {
				h.latest[c.Path] = c.After
			}
			h.stepsEnded = true
		case r.IsChange():
			h.stepsEnded = false
		}
		for _, c := range changesOf(r) {
			h.latest[c.Path] = c.After
			if c.backupOf == nil && !c.keepsContent() && c.After.Digest != "" {
				h.written[contentOf(c.After)] = true
			}
		}
	}
	return h
}

// isUndone reports whether an earlier rollback has dealt with all of a record.
func (h history) isUndone(index int) bool {
	left, tried := h.undone[index]
	return tried && len(left) == 0
}

// pendingChanges returns the changes of files in a record that no rollback has undone.
func (h history) pendingChanges(index int, record journal.Record) []change {
	left, tried := h.undone[index]
	return slices.DeleteFunc(changesOf(record), func(c change) bool { return tried && !left[c.Path] })
}

// change is a change of one path.
type change struct {
	journal.FileChange
	// backupOf is set if this change created a backup. It points to the change that replaced the original file.
	backupOf *journal.FileChange
}

// keepsContent reports whether only the attributes were changed.
func (c change) keepsContent() bool { return c.Saved == "" && c.Before.Kind != atomicfile.Absent }

// changesOf returns a record's file changes, with backupOf filled in.
// A backup is recognised by its position: it comes right before the change that replaces its original.
func changesOf(record journal.Record) []change {
	changes := make([]change, len(record.Files))
	for i, c := range record.Files {
		changes[i].FileChange = c
		if i+1 == len(record.Files) {
			break
		}
		next := record.Files[i+1]
		old := next.Before
		if next.Saved != "" && old.Kind == c.After.Kind && old.Size == c.After.Size && old.ModTime == c.After.ModTime {
			changes[i].backupOf = &next
		}
	}
	return changes
}
