package atomicfile

import (
	"fmt"
	"os"
	"path/filepath"

	"example.com/cfn-bootstrap/internal/sys/acl"
	"example.com/cfn-bootstrap/internal/sys/safepath"
)

// NoteNew records that path did not exist before the batch made it, so that it never gets a backup.
// A move does so itself; this is for the files in a directory that is staged whole.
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

// needsBackup reports whether a move replaces what must be kept: a directory, or anything that isn't the batch's own.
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

// makeBackupDir makes the directory, in our own state, of a backup that doesn't lie beside its file.
func (m Move) makeBackupDir() error {
	if filepath.Dir(m.Backup) == filepath.Dir(m.Path) {
		return nil
	}
	return os.MkdirAll(filepath.Dir(m.Backup), 0o700)
}

// makeWay renames what no move can replace: a directory, and a backup whose place one needs.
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

// backUp keeps what a move replaces. A file stays where it is, so that the path never lacks one.
func (b *Batch) backUp(m Move) error {
	if m.Replaces == nil {
		b.NoteNew(m.Path)
	}
	if !b.needsBackup(m) {
		return nil
	}
	b.setBackup(m.Path, m.Backup)
	if m.Replaces.IsDir() {
		return nil // it has been moved
	}
	if err := m.makeBackupDir(); err != nil {
		return err
	}
	return b.Restore(m.Path, m.Backup)
}

// restrictBackup closes this batch's backup of path to those who can't read a file with the attributes limit.
func (b *Batch) restrictBackup(path string, limit Attributes) error {
	backup := b.backups[path]
	if backup == "" {
		return nil
	}
	info, err := safepath.Lstat(backup)
	if err != nil {
		return nil //nolint:nilerr // a command has removed it
	}
	if info.IsDir() { // whoever may read it may search it
		limit.Mode |= 0o700 | limit.Mode&0o044>>2
	}
	want := AttributesOf(info).restrictedTo(limit, hasACL(backup))
	exposed := limit.Mode&0o004 == 0 && acl.IsOpenToAll(backup)
	switch {
	case want.Supported() == AttributesOf(info) && !exposed:
	case info.IsDir():
		err = b.Change(Change{Path: backup, Old: info, Want: want})
	case info.Mode().IsRegular():
		// A copy, since the old file may have other names, and until the move it has path.
		err = b.replace(backup, func(temp string) error { return duplicate(backup, temp, info, want, isLabel) })
	}
	if err != nil {
		return fmt.Errorf("cannot restrict the backup of %s: %w", path, err)
	}
	return nil
}

// restrictedTo takes away the rights that limit doesn't give, and gives nobody any.
// With an ACL, the group's bits stand for other users and groups too.
func (a Attributes) restrictedTo(limit Attributes, listed bool) Attributes {
	a.Mode &= limit.Mode
	if limit.Mode&0o044 == 0o044 { // everyone can read it
		return a
	}
	if a.GID != limit.GID || listed {
		a.Mode &^= 0o077
	}
	if a.UID != limit.UID && a.UID != 0 { // an owner can undo any mode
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

// UnusedName returns the first of path2, path3 and so on that nothing has.
func UnusedName(path string) string {
	for i := 2; ; i++ {
		name := fmt.Sprint(path, i)
		if _, err := os.Lstat(name); err != nil {
			return name
		}
	}
}
