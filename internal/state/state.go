// Package state stores what cfn-init keeps between runs, under /var/lib/cfn-init.
//
// Start at [Dir], which has methods for each kind of record. The larger kinds have subpackages: journal (rollback and
// resume), report (the last run), revision, manifest (pruning), kept and turn. Package stored handles the JSON files.
package state

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/initconfig/pyvalue"
	"example.com/cfn-bootstrap/internal/state/journal"
	"example.com/cfn-bootstrap/internal/state/kept"
	"example.com/cfn-bootstrap/internal/state/stored"
	"example.com/cfn-bootstrap/internal/state/turn"
	"example.com/cfn-bootstrap/internal/sys/acl"
	"example.com/cfn-bootstrap/internal/sys/atomicfile"
	"example.com/cfn-bootstrap/internal/sys/lock"
	"example.com/cfn-bootstrap/internal/sys/paths"
)

// BackupDir is the name of the directory for backups that are not kept beside their file.
const BackupDir = "backup"

var errReadOnly = errors.New("the state is open for reading only")

// Dir is the state directory.
type Dir struct {
	// Stage tracks every temporary file of the run.
	Stage *atomicfile.Stage

	path string
	// unwritable is the error that every write returns. It is nil if the directory can be written.
	unwritable error
}

// OpenReadOnly returns the state directory for reading. The directory need not exist.
// A user who can't enter it gets the private directory that [Open] has made for that user, if there is one.
func OpenReadOnly(v paths.Var) *Dir {
	d := &Dir{Stage: atomicfile.NewStage(""), path: v.Lib("cfn-init"), unwritable: errReadOnly}
	if _, err := os.Stat(d.path + "/."); err != nil && isPrivate(unprivilegedPath()) {
		d.path = unprivilegedPath()
	}
	return d
}

// Open creates the state directory if necessary, and removes the temporary files of runs that were killed.
// A user other than root who lacks permission gets a private directory under [os.TempDir] instead.
//
// Open returns a Dir even with an error, since most runs can continue without state. That Dir's writes fail.
func Open(v paths.Var) (*Dir, error) {
	d := &Dir{path: v.Lib("cfn-init")}
	err := d.open()
	if errors.Is(err, fs.ErrPermission) && os.Geteuid() > 0 {
		_ = os.Mkdir(unprivilegedPath(), 0o700) // it may be there already
		if isPrivate(unprivilegedPath()) {
			d.path = unprivilegedPath()
			err = d.open()
		}
	}
	d.unwritable = err
	d.Stage = atomicfile.NewStage(d.WritablePath("staging"))
	return d, err
}

func unprivilegedPath() string {
	return filepath.Join(os.TempDir(), fmt.Sprint("cfn-init-", os.Geteuid()))
}

// isPrivate reports whether path is a directory that only the current user can access.
// It is always false for root, which must not trust a directory in a shared place.
func isPrivate(path string) bool {
	info, err := os.Lstat(path)
	if err != nil || os.Geteuid() == 0 {
		return false
	}
	return info.Mode() == fs.ModeDir|0o700 && atomicfile.AttributesOf(info).UID == os.Geteuid()
}

func (d *Dir) open() error {
	if err := acl.MkdirPrivate(d.path); err != nil {
		return err
	}
	// The queue and kept directories are created up front, since a rollback on a full disk needs them.
	return errors.Join(os.MkdirAll(string(d.Queue()), 0o700), os.MkdirAll(string(d.Kept()), 0o700), d.checkAccess())
}

// checkAccess returns an error if the directory belongs to another user, or is on a read-only file system.
func (d *Dir) checkAccess() error {
	f, err := lock.Open(d.Queue().LockPath(), 0o600)
	if err != nil {
		return err
	}
	return f.Close()
}

// Close removes the run's temporary files.
func (d *Dir) Close() { d.Stage.Close() }

// Path returns the path of something in the directory.
func (d *Dir) Path(name string) string { return filepath.Join(d.path, name) }

func (d *Dir) store() stored.Store {
	return stored.Store{Dir: d.path, Stage: d.Stage, Unwritable: d.unwritable}
}

// WritablePath is like [Dir.Path], but returns "" if the directory can't be written.
func (d *Dir) WritablePath(name string) string {
	if d.unwritable != nil {
		return ""
	}
	return d.Path(name)
}

// Journals returns the store of the runs' journals.
func (d *Dir) Journals() journal.Store { return journal.Store{Dir: d.Path("journal"), Stage: d.Stage} }

// Queue returns the queue through which runs on this host wait for each other.
func (d *Dir) Queue() turn.Queue { return turn.Queue(d.Path("runs")) }

// Kept returns the store for content that a rollback or a prune has to move, and that cfn-init did not write.
func (d *Dir) Kept() kept.Store { return kept.Store(d.Path("kept")) }

// Scratch lists the directories for large temporary files, best first.
func (d *Dir) Scratch() []string {
	if d.unwritable != nil {
		return paths.Scratch()
	}
	return append([]string{d.path}, paths.Scratch()...)
}

// TempDir makes a private directory that lasts until [Dir.Close].
func (d *Dir) TempDir() (path string, err error) {
	for _, parent := range d.Scratch() {
		path = d.Stage.TempName(parent)
		if err = os.Mkdir(path, 0o700); err == nil {
			break
		}
	}
	return path, err
}

const metadataName = "data/metadata.json"

// HasMetadata reports whether any cfn-init, this one or AWS's, has read Metadata on this host.
func (d *Dir) HasMetadata() bool {
	_, err := os.Stat(d.Path(metadataName))
	return err == nil
}

// SaveMetadata saves a copy of the Metadata, at the same path and in the same format as AWS's cfn-init.
func (d *Dir) SaveMetadata(metadata *document.Node) error {
	if d.unwritable != nil {
		return d.unwritable
	}
	if err := os.MkdirAll(d.Path("data"), 0o700); err != nil {
		return err
	}
	return d.Stage.WriteFile(d.Path(metadataName), pyvalue.IndentedJSON(metadata), 0o600)
}
