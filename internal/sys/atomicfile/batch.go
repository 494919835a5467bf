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

// Up to fewFiles files are synced individually, in parallel. Beyond that, the whole file system is synced, which is far
// cheaper per file but also waits for other programs' writes.
const fewFiles = 64

// Batch puts many files in place with only three rounds of syncing: for the list of staging directories, for the files'
// content, and for their names. Write each file under a [Stage.TempName], pass it to [Batch.Written], queue its move
// with [Batch.Add], and then call [Batch.Commit].
//
// A run has one Batch, and changes the host's files only through [Batch.Commit], [Batch.Change], [Batch.MkdirAll],
// [Batch.MoveAside] and [Batch.Remove]. None of these follows a link that [safepath] doesn't trust.
type Batch struct {
	*Stage
	Labeler Labeler
	// OnIntents is called before changes are made. If it returns an error, they are not made. It may be nil.
	OnIntents func([]Intent) error
	// Halted is called right before each change. If it returns an error, the change is not made. It may be nil.
	Halted func() error
	// BackupFor returns where another step of the run would keep a backup of path, or "" for none. It may be nil.
	BackupFor func(path string) string

	announced map[Intent]bool
	moves     []Move
	newDirs   []string
	written   []*os.File
	// volumes holds one open file on each file system that is to be synced as a whole, by device number.
	volumes map[uint64]*os.File
	// backups maps each path that the batch has written to the backup of the host's original, or to "" if the path was
	// new. It persists across commits.
	backups map[string]string
}

// Move is a staged file, link or directory, and where it goes.
type Move struct {
	// Temp is the staged name, and Path is the destination. Path has no symbolic links among its parents.
	Temp, Path string
	// Replaces is the stat of what is at Path now, or nil if there is nothing.
	Replaces fs.FileInfo
	// Backup is the path where the replaced file is kept. Empty means no backup. A file that this batch wrote earlier
	// is not backed up.
	Backup string
	// KeepBackupAccess leaves the backup's permissions as they were. Otherwise, only those who can read the new file
	// can read the backup.
	KeepBackupAccess bool
	// PrivateBackup restricts the backup to this process's user, whatever the new file allows.
	PrivateBackup bool
}

// Written takes ownership of a file whose content is complete. The batch syncs and closes it by the next commit.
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
	b.syncList() // with this many files, the kernel may write some back before the commit
	return nil
}

// Add queues a move for [Batch.Commit].
func (b *Batch) Add(m Move) { b.moves = append(b.moves, m) }

// MkdirAll makes dir and its missing parents immediately. The next commit labels and syncs them.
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
	if _, err := os.Stat(dir); err == nil { // name is "..", or another process has just made it
		return nil
	}
	if _, err := os.Lstat(dir); err == nil {
		return fmt.Errorf("cannot make the directory %s: a dangling symbolic link is in the way", dir)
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

// Commit syncs the staged content, makes the queued moves in order, and syncs their directories. Each move is atomic,
// but if one fails, the earlier ones stay made. Afterwards the queue is empty, even after a failure.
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
	// Label even after a failure: the next run will find the moved files already correct, and won't label them.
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

// prepareMoves clears the way for the first move. It then announces that move, and the following ones up to the next
// that needs the way cleared. It returns how many it announced.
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
		// Stat follows links, because a link is as readable as its target.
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

// Discard empties the queue, and removes the staged files that have not been moved.
func (b *Batch) Discard() {
	b.closeWritten()
	for _, m := range b.moves {
		_ = os.RemoveAll(m.Temp)
	}
	b.moves = nil
}
