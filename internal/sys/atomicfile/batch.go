package atomicfile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"example.com/cfn-bootstrap/internal/sys/paths"
	"example.com/cfn-bootstrap/internal/sys/safepath"
)

// Up to this many files are synced one by one, all at once. Past it the whole file system
// is synced, which is far cheaper a file but also waits for other programs' writes.
const fewFiles = 64

// Batch puts many files in place for the price of three trips to the disk: for where they are staged, for their
// content, and for their names. A run has one, and changes the host's files only through [Batch.Commit],
// [Batch.Change], [Batch.MkdirAll], [Batch.MoveAside] and [Batch.Remove].
// None of these follows a link that [safepath] doesn't trust.
type Batch struct {
	*Stage
	Labeler Labeler
	// OnIntents, if set, hears of changes before they are made, and can refuse them.
	OnIntents func([]Intent) error
	// Halted, if set, is asked right before each change. Once it returns an error, the host is left as it is.
	Halted func() error
	// BackupFor, if set, returns where another step of the run would keep a backup of path, or "".
	BackupFor func(path string) string

	announced map[Intent]bool
	moves     []Move
	newDirs   []string
	written   []*os.File
	// volumes holds a file on each file system that is to be synced whole.
	volumes map[uint64]*os.File
	// backups outlives commits. It maps each path that was written to the backup of what the host had, or to "".
	backups map[string]string
}

// Move is a staged file, link or directory, and where it goes.
type Move struct {
	// Path has no symbolic links among its parents.
	Temp, Path string
	// Replaces is what is at Path now, or nil.
	Replaces fs.FileInfo
	// Backup, if set, is where that is kept, unless the batch has written Path before.
	Backup string
	// KeepBackupAccess leaves the backup to its readers. Otherwise it has none that the new file lacks.
	KeepBackupAccess bool
	// PrivateBackup closes it to all but this process's user, whatever the new file allows.
	PrivateBackup bool
}

// Written takes over a file whose content is complete, to sync and close it.
func (b *Batch) Written(f *os.File) error {
	if len(b.written) < fewFiles {
		b.written = append(b.written, f)
		return nil
	}
	device, err := deviceOf(f)
	if err != nil || b.volumes[device] != nil {
		return errors.Join(err, f.Close())
	}
	if b.volumes == nil {
		b.volumes = map[uint64]*os.File{}
	}
	b.volumes[device] = f
	b.syncList() // so many files may take long enough to reach the disk by themselves
	return nil
}

// Add queues a move for [Batch.Commit].
func (b *Batch) Add(m Move) { b.moves = append(b.moves, m) }

// MkdirAll makes dir and its missing parents at once. The next commit labels and syncs them.
func (b *Batch) MkdirAll(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	parent, name := filepath.Split(paths.TrimSeparators(dir))
	if name == "" {
		return fmt.Errorf("there is no volume %s", dir)
	}
	parent = cmp.Or(parent, ".")
	if err := b.MkdirAll(parent); err != nil {
		return err
	}
	parent, err := safepath.Resolve(parent)
	if err != nil {
		return err
	}
	dir = filepath.Join(parent, name)
	if _, err := os.Stat(dir); err == nil { // name is "..", or somebody was quicker
		return nil
	}
	if _, err := os.Lstat(dir); err == nil {
		return fmt.Errorf("cannot make the directory %s: a link that leads nowhere is there", dir)
	}
	if err := b.announce(Intent{Op: MakeDir, Path: dir}); err != nil {
		return err
	}
	if err := safepath.Mkdir(dir, 0o777); err != nil {
		return err
	}
	b.newDirs = append(b.newDirs, dir)
	return nil
}

// Commit makes the moves, in order. After it, even if it fails, none is queued.
func (b *Batch) Commit(ctx context.Context) error {
	defer b.Discard()
	if len(b.moves) > 0 {
		b.syncList()
	}
	if err := b.syncContent(); err != nil {
		return err
	}
	b.closeWritten() // Windows won't move a directory that has open files
	created := b.newDirs
	b.newDirs = nil
	// What was moved before a failure is labelled too, since the next run will find nothing to do there.
	defer func() { b.Labeler.Label(context.WithoutCancel(ctx), created) }()
	dirs := map[string]bool{}
	for _, dir := range created {
		dirs[filepath.Dir(dir)] = true
	}
	announced := 0
	for i, m := range b.moves {
		if i == announced {
			count, err := b.prepareMoves(b.moves[i:])
			if err != nil {
				return err
			}
			announced += count
		}
		if err := b.move(m); err != nil {
			return err
		}
		dirs[filepath.Dir(m.Path)] = true
		if m.Replaces == nil || !m.Replaces.Mode().IsRegular() {
			created = append(created, m.Path)
		}
	}
	b.moves = nil
	var group errgroup.Group
	group.SetLimit(fewFiles)
	for dir := range dirs {
		group.Go(func() error { return WrapPathError(dir, SyncDir(dir)) })
	}
	return group.Wait()
}

// prepareMoves makes way for the first of moves, and announces it and as many more as can need no way made.
func (b *Batch) prepareMoves(moves []Move) (count int, err error) {
	if b.displacesDirectory(moves[0]) {
		if err := b.makeWay(moves[0]); err != nil {
			return 0, fmt.Errorf("cannot keep a backup of %s: %w", moves[0].Path, err)
		}
	}
	targets := map[string]bool{}
	for _, m := range moves {
		if count > 0 && (targets[m.Backup] || b.displacesDirectory(m)) {
			break
		}
		targets[m.Path] = true
		count++
	}
	return count, b.announce(b.intentsOf(moves[:count])...)
}

func (b *Batch) move(m Move) error {
	if err := b.checkHalted(); err != nil {
		return err
	}
	if err := b.backUp(m); err != nil {
		return fmt.Errorf("cannot keep a backup of %s: %w", m.Path, err)
	}
	if m.PrivateBackup {
		private := NewOwner(nil)
		private.Mode = 0o600
		if err := b.restrictBackup(m.Path, private); err != nil {
			return err
		}
	} else if b.backups[m.Path] != "" && !m.KeepBackupAccess {
		// A link is as readable as its target.
		if staged, err := os.Stat(m.Temp); err == nil && staged.Mode().IsRegular() {
			if err := b.restrictBackup(m.Path, AttributesOf(staged)); err != nil {
				return err
			}
		}
	}
	return putInPlace(m.Temp, m.Path)
}

func (b *Batch) syncContent() error {
	var group errgroup.Group
	for _, f := range b.volumes {
		group.Go(func() error { return WrapPathError(filepath.Dir(f.Name()), syncVolume(f)) })
	}
	for _, f := range b.written {
		if device, err := deviceOf(f); err != nil || b.volumes[device] == nil {
			group.Go(func() error { return WrapPathError(filepath.Dir(f.Name()), syncFile(f)) })
		}
	}
	return group.Wait()
}

func (b *Batch) closeWritten() {
	for _, f := range b.written {
		_ = f.Close()
	}
	for _, f := range b.volumes {
		_ = f.Close()
	}
	b.written = nil
	b.volumes = nil
}

// Discard removes what was staged and not moved.
func (b *Batch) Discard() {
	b.closeWritten()
	for _, m := range b.moves {
		_ = os.RemoveAll(m.Temp)
	}
	b.moves = nil
}
