package files

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"example.com/cfn-bootstrap/internal/sys/atomicfile"
	"example.com/cfn-bootstrap/internal/sys/safepath"
)

// stageLink creates the link at temp, and sets the mode of its target.
// The mode is set before the link is in place, since later runs don't check the target of a link that is already right.
func (w *Writer) stageLink(p *Plan, temp string) error {
	err := safepath.Symlink(p.file.Content.V, temp)
	if err == nil && (p.file.Owner.Set || p.file.Group.Set) {
		err = safepath.Chown(temp, fs.ModeSymlink, p.want.UID, p.want.GID)
	}
	if err != nil {
		return atomicfile.WrapPathError(p.file.Name, err)
	}
	target := resolve(p.file.Name, p.file.Content.V)
	info, err := os.Stat(target)
	if err != nil || p.want.Mode == 0 || atomicfile.AttributesOf(info).Mode == p.want.Supported().Mode {
		return nil //nolint:nilerr // the target need not exist
	}
	if err := w.setTargetMode(p, target); err != nil {
		return fmt.Errorf("cannot set the mode of the link's target %s: %w", target, err)
	}
	return nil
}

func (w *Writer) setTargetMode(p *Plan, target string) error {
	path, err := safepath.Resolve(target)
	if err != nil {
		return err
	}
	info, err := safepath.Lstat(path)
	if err != nil {
		return err
	}
	have := atomicfile.AttributesOf(info)
	want := have
	want.Mode = p.want.Mode
	if original, isBackup := strings.CutSuffix(path, ".bak"); w.Secrets.Files.MayHold(path) ||
		isBackup && w.Secrets.Files.Lists(original) {
		want.Mode &= have.Mode
	}
	if want = want.Supported(); want == have {
		return nil
	}
	if have.Mode&0o111 != 0 && want.Mode&0o111 == 0 {
		w.log.Warnf("%s loses its x bit, since the mode of the link %s is set on its target; write 120755 to keep it",
			target, p.file.Name)
	}
	return w.batch.Change(atomicfile.Change{Path: path, Old: info, Want: want})
}

// leadsTo reports whether path already resolves to target. That can be true although path is not a link: where /bin is
// a link to /usr/bin, creating a link from /bin/x to /usr/bin/x would destroy the file.
func leadsTo(path, target string) bool {
	if have, err := os.Readlink(path); err == nil && have == target {
		return true
	}
	from, fromErr := os.Stat(path)
	to, toErr := os.Stat(resolve(path, target))
	return fromErr == nil && toErr == nil && os.SameFile(from, to)
}

// resolve returns the path that a link at path would point to.
func resolve(path, target string) string {
	if filepath.IsAbs(target) {
		return target
	}
	return parentOf(path) + target
}
