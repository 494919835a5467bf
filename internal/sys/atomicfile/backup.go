package atomicfile

import (
	"fmt"
	"os"
	"path/filepath"

	"example.com/cfn-bootstrap/internal/sys/acl"
	"example.com/cfn-bootstrap/internal/sys/safepath"
)

// NoteNew records that the batch created path, so that path never gets a backup. Moves record this automatically. Call
// NoteNew for the files inside a directory that is staged and moved as a whole.
func (b *Batch) NoteNew(path string) {
	if _, known := b.backups[path]; !known {
		b.setBackup(path, "")
	}
}

func (b *Batch) setBackup(path, backup string) {
	if b.backups == nil {
		b.backups = map[string]string{}
	}
	b.backups[path] = backup
}

// needsBackup reports whether a move replaces something that must be kept: a directory, or any file that the batch did
// not write itself.
func (b *Batch) needsBackup(m Move) bool {
	_, ours := b.backups[m.Path]
	return m.Replaces != nil && m.Backup != "" && (!ours || m.Replaces.IsDir())
}

// displacesDirectory reports whether a directory is in the way of a move or of its backup.
func (b *Batch) displacesDirectory(m Move) bool {
	if !b.needsBackup(m) {
		return false
	}
	earlier, err := os.Lstat(m.Backup)
	return m.Replaces.IsDir() || err == nil && earlier.IsDir()
}

// makeBackupDir creates the parent directory of a backup that goes in our state directory instead of beside its file.
func (m Move) makeBackupDir() error {
	if filepath.Dir(m.Backup) == filepath.Dir(m.Path) {
		return nil
	}
	return os.MkdirAll(filepath.Dir(m.Backup), 0o700)
}

// makeWay clears the way for a move that involves a directory, which a rename can't overwrite. It renames any earlier
// backup to an unused name, and then moves a directory at m.Path to m.Backup.
func (b *Batch) makeWay(m Move) error {
	if err := m.makeBackupDir(); err != nil {
		return err
	}
	if _, err := os.Lstat(m.Backup); err == nil {
		if err := b.rename(m.Backup, UnusedName(m.Backup)); err != nil {
			return err
		}
	}
	if m.Replaces.IsDir() {
		return b.rename(m.Path, m.Backup)
	}
	return nil
}

// MoveAside renames what is at path to PATH.bak, or to PATH.bak2 and so on if that is taken, and returns the new name.
func (b *Batch) MoveAside(path string) (string, error) {
	backup := path + ".bak"
	if _, err := os.Lstat(backup); err == nil {
		backup = UnusedName(backup)
	}
	return backup, b.rename(path, backup)
}

// backUp makes the backup of what a move replaces. A file is linked or copied, not moved, so that its path never goes
// missing.
func (b *Batch) backUp(m Move) error {
	if m.Replaces == nil {
		b.NoteNew(m.Path)
	}
	if !b.needsBackup(m) {
		return nil
	}
	b.setBackup(m.Path, m.Backup)
	if m.Replaces.IsDir() {
		return nil // makeWay has already moved it
	}
	if err := m.makeBackupDir(); err != nil {
		return err
	}
	return b.Restore(m.Path, m.Backup)
}

// restrictBackup tightens this batch's backup of path, so that nobody can read it who couldn't read a file with the
// attributes limit.
func (b *Batch) restrictBackup(path string, limit Attributes) error {
	backup := b.backups[path]
	if backup == "" {
		return nil
	}
	info, err := safepath.Lstat(backup)
	if err != nil {
		return nil //nolint:nilerr // a command has removed it
	}
	if info.IsDir() { // whoever may read a directory may also search it
		limit.Mode |= 0o700 | limit.Mode&0o044>>2
	}
	want := AttributesOf(info).restrictedTo(limit, hasACL(backup))
	exposed := limit.Mode&0o004 == 0 && acl.IsOpenToAll(backup)
	switch {
	case want.Supported() == AttributesOf(info) && !exposed:
	case info.IsDir():
		err = b.Change(Change{Path: backup, Old: info, Want: want})
	case info.Mode().IsRegular():
		// Change a copy, because the backup shares its inode with any other hard links and, until the move, with path.
		err = b.replace(backup, func(temp string) error { return duplicate(backup, temp, info, want, isLabel) })
	}
	if err != nil {
		return fmt.Errorf("cannot restrict the backup of %s: %w", path, err)
	}
	return nil
}

// restrictedTo returns a without the permissions that limit doesn't grant. It never adds any. listed is true if the
// file has an ACL, in which case the group bits apply to other users and groups too.
func (a Attributes) restrictedTo(limit Attributes, listed bool) Attributes {
	a.Mode &= limit.Mode
	if limit.Mode&0o044 == 0o044 { // everyone can read it
		return a
	}
	if a.GID != limit.GID || listed {
		a.Mode &^= 0o077
	}
	if a.UID != limit.UID && a.UID != 0 { // an owner could chmod the file back
		a.UID = os.Geteuid()
		a.Mode &= 0o777
	}
	return a
}

// CopyLabel gives a file the SELinux label of path, if that has one.
func CopyLabel(to *os.File, path string) {
	CopyExtended(to, path, isLabel)
}

func isLabel(attribute string) bool { return attribute == labelAttribute }

// UnusedName returns the first of path2, path3 and so on that does not exist.
func UnusedName(path string) string {
	for i := 2; ; i++ {
		name := fmt.Sprint(path, i)
		if _, err := os.Lstat(name); err != nil {
			return name
		}
	}
}
