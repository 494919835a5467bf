package files

import (
	"context"
	"os"
	"path/filepath"

	"example.com/cfn-bootstrap/internal/sys/atomicfile"
	"example.com/cfn-bootstrap/internal/sys/paths"
)

// Apply carries out a plan. New content is only staged, and takes effect at [Writer.Commit]. A change of mode or owner
// alone is made at once, unless the path is a file with other hard links, which is replaced by a staged copy.
func (w *Writer) Apply(ctx context.Context, p *Plan) error {
	if p.noAccount != nil {
		return p.noAccount
	}
	if err := w.trackSecret(ctx, p); err != nil || p.Empty() {
		return err
	}
	if !p.Rewrite && (p.file.Link || !atomicfile.HasOtherNames(p.old)) {
		return w.batch.Change(atomicfile.Change{Path: w.realPath(p.file.Name), Old: p.old, Want: p.want})
	}
	return w.stage(p)
}

func (w *Writer) stage(p *Plan) error {
	f := p.file
	if _, exists := w.realDirs[parentOf(f.Name)]; !exists {
		if err := w.batch.MkdirAll(parentOf(f.Name)); err != nil {
			return err
		}
	}
	path := w.realPath(f.Name)
	move := atomicfile.Move{
		Temp: w.batch.TempName(filepath.Dir(path)), Path: path, Replaces: p.old,
		// If the entry sets no mode, owner or group, the backup keeps its own, as with AWS's helpers.
		KeepBackupAccess: !f.Mode.Set && !f.Owner.Set && !f.Group.Set,
		PrivateBackup:    p.secret,
	}
	if p.Rewrite && !p.New {
		move.Backup = w.backupPath(f.Name, path)
	}
	var err error
	if f.Link {
		err = w.stageLink(p, move.Temp)
	} else {
		err = atomicfile.WrapPathError(f.Name, w.stageFile(p, move.Temp))
	}
	if err != nil {
		_ = os.Remove(move.Temp)
		return err
	}
	w.batch.Add(move)
	w.staged[paths.Key(path)] = true
	changesPaths := f.Link || !p.New && !p.old.Mode().IsRegular()
	changesAccounts := path == "/etc/passwd" || path == "/etc/group"
	w.mustCommit = changesPaths || changesAccounts || AffectsHostLookups(f.Name)
	return nil
}

func (w *Writer) stageFile(p *Plan, temp string) error {
	// A download has the SELinux label of the directory that it was stored in, so under SELinux it must be copied.
	f, err := p.content.create(temp, w.batch.Labeler.Enabled, p.file.HasSecrets)
	if err != nil {
		return err
	}
	if w.batch.Labeler.Enabled && !p.New && p.old.Mode().IsRegular() {
		atomicfile.CopyLabel(f, p.file.Name)
	}
	if err := p.want.Set(f); err != nil {
		_ = f.Close()
		return err
	}
	return w.batch.Written(f)
}
