package undo

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"example.com/cfn-bootstrap/internal/state/journal"
	"example.com/cfn-bootstrap/internal/sys/atomicfile"
	"example.com/cfn-bootstrap/internal/sys/paths"
	"example.com/cfn-bootstrap/internal/sys/safepath"
	"example.com/cfn-bootstrap/services"
)

var (
	errChanged = errors.New("it has been changed since the run's last step, and is left as it is")
	errViaLink = errors.New("a link has taken the place of one of its directories")
)

// undoFiles restores each path in the record at index, and returns the paths that it could not restore.
func (r *rollback) undoFiles(ctx context.Context, index int) (left []journal.Path) {
	changes := r.pendingChanges(index, r.Journal.Records[index])
	isDefinition := func(c change) bool { return services.IsDefinition(string(c.Path)) }
	for _, c := range changes {
		if isDefinition(c) {
			r.retireServicesDefinedBy(ctx, string(c.Path), index)
		}
	}
	dirs := map[string]bool{}
	for _, c := range slices.Backward(changes) {
		if err := r.undoFile(c); err != nil {
			r.fail(string(c.Path), r.keepOld(c, err))
			r.left[c.Path] = err
			r.notEmpty[filepath.Dir(string(c.Path))] = true
			left = append(left, c.Path)
		}
		dirs[filepath.Dir(string(c.Path))] = true
	}
	for dir := range dirs {
		if err := atomicfile.SyncDir(dir); err != nil && !isAbsent(dir) {
			r.fail(dir, err)
		}
	}
	if slices.ContainsFunc(changes, isDefinition) {
		r.rereadUnits(ctx) // an undo command may be next
	}
	return left
}

func (r *rollback) undoFile(c change) error {
	path := string(c.Path)
	now, err := atomicfile.Stat(path)
	switch {
	case r.left[c.Path] != nil:
		return r.left[c.Path]
	case err == nil && c.Before.Kind == atomicfile.Absent && now.Kind == atomicfile.Absent:
		return nil
	case isBehindLink(filepath.Dir(path)):
		if _, ours := r.latest[journal.Path(firstLinkIn(path))]; ours && c.Before.Kind == atomicfile.Absent {
			return nil // the path goes when that link does
		}
		return errViaLink
	case err != nil:
		return err
	case c.keepsContent():
		return r.restoreAttributes(c, now)
	case c.Saved != "":
		return r.restore(c, now)
	case now.Kind == atomicfile.Directory && c.After.Kind == atomicfile.Directory:
		return r.removeDirectory(path)
	}
	if err := r.keepIfForeign(c); err != nil {
		return err
	}
	return r.act("remove "+path, func() error { return removeIfThere(path) })
}

// isBehindLink reports whether dir or one of its parents has been replaced by a link, which could redirect root's
// writes.
func isBehindLink(dir string) bool {
	resolved, err := filepath.EvalSymlinks(dir)
	return err == nil && paths.Key(resolved) != paths.Key(dir)
}

// firstLinkIn returns the topmost of a path's parents that is a link.
func firstLinkIn(path string) string {
	for isBehindLink(filepath.Dir(path)) {
		path = filepath.Dir(path)
	}
	return path
}

func isAbsent(path string) bool {
	now, err := atomicfile.Stat(path)
	return err == nil && now.Kind == atomicfile.Absent
}

func removeIfThere(path string) error {
	if err := safepath.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// removeDirectory removes a directory that the run created. If others have put files in it, it stays in place.
func (r *rollback) removeDirectory(path string) error {
	err := r.act("remove "+path, func() error { return safepath.Remove(path) })
	if err == nil {
		return nil
	}
	if entries, _ := os.ReadDir(path); len(entries) == 0 {
		return err
	}
	if !r.notEmpty[path] { // otherwise its content has been reported already
		r.staying = append(r.staying, path)
	}
	r.notEmpty[filepath.Dir(path)] = true
	return nil
}

// restore puts back what a change replaced or removed.
func (r *rollback) restore(c change, now atomicfile.Fingerprint) error {
	path := string(c.Path)
	old, err := r.oldContent(c)
	if err != nil {
		return err
	}
	// The change may never have been made, or a rollback that was cut off may have undone it.
	looksOld := now.Attributes == c.Before.Attributes && now.ModTime == c.Before.ModTime
	if isSameFile(path, old) || looksOld && holdsSameContent(path, old) {
		return r.restoreAttributes(c, now)
	}
	if err := r.keepIfForeign(c); err != nil {
		return err
	}
	return r.act("restore "+path, func() error {
		// c.Open is outside the journal, where others could have replaced it, so don't give it the old owner and mode.
		if err := r.batch.Restore(old, path); err != nil || old == string(c.Open) {
			return err
		}
		return r.setAttributes(path, c.Before, time.Time{})
	})
}

func isSameFile(a, b string) bool {
	infoA, errA := os.Lstat(a)
	infoB, errB := os.Lstat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

func holdsSameContent(a, b string) bool {
	fingerprintA, errA := atomicfile.TakeFingerprint(a)
	fingerprintB, errB := atomicfile.TakeFingerprint(b)
	return errA == nil && errB == nil && fingerprintA.SameContent(fingerprintB)
}

func (r *rollback) restoreAttributes(c change, now atomicfile.Fingerprint) error {
	if now.Kind != c.Before.Kind {
		return errors.New("something has removed or replaced it")
	}
	var modTime time.Time
	// Restore the time only if it is the one that the run set. Any other time comes from a later write, and stays.
	if c.keepsContent() && now.ModTime == c.After.ModTime && now.ModTime != c.Before.ModTime {
		modTime = time.Unix(0, c.Before.ModTime)
	}
	if now.Attributes == c.Before.Attributes && modTime.IsZero() {
		return nil
	}
	path := string(c.Path)
	return r.act("restore the attributes of "+path, func() error { return r.setAttributes(path, c.Before, modTime) })
}

// setAttributes gives path the attributes of want.
// It checks the result, as some file systems silently ignore the change.
func (r *rollback) setAttributes(path string, want atomicfile.Fingerprint, modTime time.Time) error {
	info, err := safepath.Lstat(path)
	if err != nil || atomicfile.AttributesOf(info) == want.Attributes && modTime.IsZero() {
		return err
	}
	err = r.batch.Change(atomicfile.Change{Path: path, Old: info, Want: want.Attributes, ModTime: modTime})
	if err != nil {
		return err
	}
	now, err := atomicfile.Stat(path)
	if err == nil && now.Attributes != want.Attributes {
		err = errors.New("the file system ignored the change back to its earlier mode or owner")
	}
	return err
}

// isWithin reports whether path is dir, or below it.
func isWithin(path, dir string) bool {
	return path == dir || strings.HasPrefix(path, paths.TrimSeparators(dir)+string(filepath.Separator))
}
