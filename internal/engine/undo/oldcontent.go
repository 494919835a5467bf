package undo

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"

	"example.com/cfn-bootstrap/internal/state/journal"
	"example.com/cfn-bootstrap/internal/sys/atomicfile"
)

// hasOldContent reports whether a change's path has the content that the change replaced or removed.
func (r *rollback) hasOldContent(c change) bool {
	if c.Saved == "" {
		return false
	}
	if r.isOldFile(string(c.Path), c.FileChange) {
		return true
	}
	now, err := atomicfile.TakeFingerprint(string(c.Path))
	if err != nil {
		return false
	}
	if c.Before.Digest != "" && now.SameContent(c.Before) {
		return true
	}
	saved, err := atomicfile.TakeFingerprint(r.Journal.Path(c.Saved))
	return err == nil && now.SameContent(saved)
}

// isOldFile reports whether path is the very file that a change replaced.
func (r *rollback) isOldFile(path string, c journal.FileChange) bool {
	return isSameFile(path, r.Journal.Path(c.Saved)) || c.Open != "" && isSameFile(path, string(c.Open))
}

var errOverwritten = errors.New("its old content has been overwritten, through its backup or another name")

// oldContent returns the file from which to restore a change's path.
//
// That is usually the old file itself, so that a program that has it open carries on, and what it has appended stays.
// If the old file has been overwritten, as by `cp FILE FILE.bak`, oldContent uses the journal's copy, if there is one.
func (r *rollback) oldContent(c change) (string, error) {
	saved := r.Journal.Path(c.Saved)
	if c.Open != "" && !isAbsent(string(c.Open)) {
		return r.openOldContent(c)
	}
	now, err := atomicfile.Stat(saved)
	switch {
	case err != nil || now.Kind == atomicfile.Absent:
		return "", cmp.Or(err, fmt.Errorf("its old content is missing from %s", r.Journal.Path("")))
	case isSameFile(string(c.Path), saved): // it never left its place
		return saved, nil
	case c.Before.Digest == "" && now.Size == c.Before.Size && now.ModTime == c.Before.ModTime:
		return saved, nil
	}
	if now, err = atomicfile.TakeFingerprint(saved); err != nil || now.SameContent(c.Before) {
		return saved, err
	}
	hasRunsContent := r.written[contentOf(now)]
	switch hasCopy := r.hasCopy(c); {
	case hasCopy && hasRunsContent:
		return r.recreate(c)
	case hasCopy && !hasOldContentAt(saved, 0, c): // a file that still starts with its old content was only added to
		if err := r.keepOverwritten(saved, c); err != nil {
			return "", err
		}
		return r.recreate(c)
	case hasRunsContent:
		return "", errOverwritten
	}
	r.writtenTo[c.Path] = true
	return saved, nil
}

// openOldContent is [rollback.oldContent] for a file on another file system that a program was writing to.
func (r *rollback) openOldContent(c change) (string, error) {
	open, copied := string(c.Open), r.Journal.Path(c.Saved)
	now, err := atomicfile.TakeFingerprint(open)
	switch {
	case err != nil:
		return "", err
	case isBehindLink(filepath.Dir(open)), r.written[contentOf(now)]:
		return copied, nil
	case now.Kind != atomicfile.File || now.Attributes != c.Before.Attributes:
		return copied, r.keepOverwritten(open, c)
	}
	r.writtenTo[c.Path] = now.Size != c.Before.Size || now.ModTime != c.Before.ModTime
	return open, nil
}

// keepOverwritten adds an overwritten old file to the kept store, at most once. The path is restored from a copy.
func (r *rollback) keepOverwritten(old string, c change) error {
	if r.keptOld[c.Saved] {
		return nil
	}
	r.keptOld[c.Saved] = true
	return r.keepAs(old, string(c.Path))
}
