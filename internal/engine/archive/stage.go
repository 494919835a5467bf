package archive

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"example.com/cfn-bootstrap/internal/sys/atomicfile"
	"example.com/cfn-bootstrap/internal/sys/paths"
	"example.com/cfn-bootstrap/internal/sys/safepath"
)

func (t *tree) makeDir(d *dir, at location, perm fs.FileMode) error {
	d.isNew = true
	at.becomesDir = true
	t.note(at.path(), kindDir)
	return t.stage(at, func(root *os.Root, name string) (err error) {
		d.work = filepath.Join(d.parent.work, name)
		if err := root.Mkdir(name, perm); err != nil {
			return err
		}
		d.info, err = root.Lstat(name)
		return err
	})
}

// stage calls create to make what the commit will put at a location. create must use the name that it is given, which
// is usually temporary. Without a batch, create is not called.
func (t *tree) stage(at location, create func(root *os.Root, name string) error) error {
	if at.isInTheWay() {
		t.inTheWay = append(t.inTheWay, at)
	}
	if t.batch == nil {
		return nil
	}
	path := at.path()
	root, err := t.open(at.dir)
	if err != nil {
		return err
	}
	delete(t.copied, path)
	if at.sameContent {
		t.copied[path] = at.old
	}
	if at.dir.isNew && at.old == nil { // nobody sees it until its directory is moved
		t.batch.NoteNew(path)
		return wrapPathError(path, create(root, at.name))
	}
	temp := t.batch.TempName(at.dir.work)
	if err := create(root, filepath.Base(temp)); err != nil {
		_ = root.Remove(filepath.Base(temp))
		return wrapPathError(path, err)
	}
	// A later member of the same name replaces one that is staged.
	if at.dir.isNew {
		return wrapPathError(path, root.Rename(filepath.Base(temp), at.name))
	}
	if _, staged := t.moved[paths.Key(path)]; !staged {
		t.moved[paths.Key(path)] = len(t.moves)
		t.moves = append(t.moves, moveTo(at))
	}
	move := &t.moves[t.moved[paths.Key(path)]]
	if move.Replaces != nil && move.Backup == "" && !at.sameContent && t.batch.BackupFor != nil {
		move.Backup = t.batch.BackupFor(path)
	}
	earlier := move.Temp
	move.Temp = temp
	if earlier == "" {
		return nil
	}
	return root.Remove(filepath.Base(earlier))
}

func wrapPathError(path string, err error) error {
	if _, damaged := errors.AsType[damagedError](err); damaged {
		return err
	}
	return atomicfile.WrapPathError(path, err)
}

// open returns a handle on d. It makes sure that d is still the directory that was
// checked, since the owner of its parent could swap it for a link at any moment.
func (t *tree) open(d *dir) (*os.Root, error) {
	if t.handleDir == d {
		return t.handle, nil
	}
	t.closeHandle()
	root, err := os.OpenRoot(d.work)
	if err != nil {
		return nil, err
	}
	opened, _ := root.Stat(".") // on an error, SameFile is false
	trusted, _ := safepath.Lstat(d.work)
	if !os.SameFile(opened, d.info) || !os.SameFile(opened, trusted) {
		_ = root.Close()
		return nil, fmt.Errorf("%s was replaced while it was being worked on", d.path)
	}
	t.handle = root
	t.handleDir = d
	return root, nil
}

func (t *tree) closeHandle() {
	if t.handleDir != nil {
		_ = t.handle.Close()
	}
	t.handleDir = nil
}

// queueMoves gives the moves to the batch.
func (t *tree) queueMoves() {
	for _, m := range t.moves {
		if t.dirs[paths.Key(m.Backup)] != nil { // the archive has a directory of that name, in which files are staged
			m.Backup = atomicfile.UnusedName(m.Backup)
		}
		t.batch.Add(m)
	}
	t.moves = nil
}
