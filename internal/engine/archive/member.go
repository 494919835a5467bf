package archive

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"example.com/cfn-bootstrap/internal/sys/atomicfile"
	"example.com/cfn-bootstrap/internal/sys/safepath"
)

// planMember compares one member with the host, stages it if need be, and reports whether it differs.
func (p *Plan) planMember(ctx context.Context, name string, m member) (differs bool, err error) {
	switch m.kind {
	case tar.TypeDir, 'D': // GNU's incremental form
		return p.planDir(ctx, name, m)
	case tar.TypeSymlink, tar.TypeFifo, tar.TypeChar, tar.TypeBlock:
		return p.planSpecial(ctx, name, m)
	case tar.TypeLink:
		return p.planHardLink(ctx, name, m)
	}
	at, err := p.tree.locate(p.top, name)
	switch {
	case err != nil:
		return false, err
	case p.tree.isDirThatStays(at):
		return false, fmt.Errorf("%s is a directory, where the archive has a file", at.path())
	case at.isLinkToSpecial():
		p.Log.Warnf("%s is left as it is: it is a link to %s, which is not a file",
			filepath.Join(p.Dir, name), at.path())
		return false, nil
	}
	p.tree.note(at.path(), kindFile)
	return p.claimAndPlan(at, name, func() (bool, error) { return p.planFile(at, m, p.attributes(ctx, m, at)) })
}

// claimAndPlan claims a location for a member, and calls plan. It returns an error if the member would overwrite a
// different member that the host's links have led to the same location.
func (p *Plan) claimAndPlan(at location, name string, plan func() (differs bool, err error)) (bool, error) {
	rival, err := p.tree.claim(at, name)
	if err != nil {
		return false, err
	}
	differs, err := plan()
	if err == nil && differs && rival != "" && p.Batch != nil {
		err = fmt.Errorf("a link on the host makes it the same file as the member %q, but the two differ", rival)
	}
	return differs, err
}

// attributes returns the mode and owner that a member should have at a location.
// A tar's owner is looked up by name first, and its number is the fallback.
func (p *Plan) attributes(ctx context.Context, m member, at location) atomicfile.Attributes {
	a := atomicfile.NewOwner(at.dir.info)
	isRoot := a.UID == 0
	switch {
	case isRoot && m.header != nil:
		a.UID = m.header.Uid
		if uid, err := p.ids.UID(ctx, m.header.Uname); err == nil {
			a.UID = uid
		}
		a.GID = m.header.Gid
		if gid, err := p.ids.GID(ctx, m.header.Gname); err == nil {
			a.GID = gid
		}
	case at.old != nil && (isRoot || at.old.IsDir() || atomicfile.AttributesOf(at.old).UID == a.UID):
		a = atomicfile.AttributesOf(at.old)
	}
	a.Mode = m.mode
	return asUnpacked(a)
}

func (p *Plan) planDir(ctx context.Context, name string, m member) (bool, error) {
	parent, err := p.tree.walk(p.top, path.Dir(name))
	if err != nil {
		return false, err
	}
	d, err := p.tree.enter(parent, path.Base(name), 0o700)
	if err != nil {
		return false, err
	}
	if d.info == nil {
		return true, nil
	}
	have := atomicfile.AttributesOf(d.info)
	want := p.attributes(ctx, m, location{dir: parent, old: d.info})
	if m.defaultMode && !d.isNew {
		want.Mode = have.Mode
	}
	p.changes[d.work] = atomicfile.Change{Path: d.work, Old: d.info, Want: want, ModTime: m.modTime(), Staged: d.isNew}
	return d.isNew || have != want, nil
}

func (p *Plan) planSpecial(ctx context.Context, name string, m member) (bool, error) {
	if !hasSpecialFiles {
		p.Log.Warnf("%s is left out: it is a link or a special file", filepath.Join(p.Dir, name))
		return false, nil
	}
	at, err := p.tree.locateLink(p.top, name)
	if err != nil {
		return false, err
	}
	if p.tree.isDirThatStays(at) {
		p.Log.Warnf("%s stays a directory, though the archive has a link or special file there", at.path())
		return false, nil
	}
	return p.claimAndPlan(at, name, func() (bool, error) { return p.planSpecialAt(at, m, p.attributes(ctx, m, at)) })
}

func (p *Plan) planSpecialAt(at location, m member, want atomicfile.Attributes) (bool, error) {
	delete(p.tree.links, at.path())
	if m.kind == tar.TypeSymlink {
		p.tree.links[at.path()] = m.link
	}
	same := at.old != nil && sameSpecial(at, m, want)
	if m.kind == tar.TypeSymlink && (!same || !mayBeSystemLink(at.path())) {
		p.tree.note(at.path(), kindLinkTo(m.link))
	}
	if same {
		return false, nil
	}
	return true, p.tree.stage(at, func(root *os.Root, name string) error {
		if m.kind != tar.TypeSymlink {
			return makeNode(root, name, m, want)
		}
		err := root.Symlink(m.link, name)
		if err != nil || os.Geteuid() != 0 {
			return err
		}
		return safepath.Chown(filepath.Join(root.Name(), name), fs.ModeSymlink, want.UID, want.GID)
	})
}

func sameSpecial(at location, m member, want atomicfile.Attributes) bool {
	have := atomicfile.AttributesOf(at.old)
	if m.kind == tar.TypeSymlink {
		target, err := os.Readlink(at.now)
		return err == nil && target == m.link && have.SameOwner(want)
	}
	return at.old.Mode().Type() == m.header.FileInfo().Mode().Type() && have == want
}

// makeNode makes a FIFO or a device.
func makeNode(root *os.Root, name string, m member, want atomicfile.Attributes) error {
	mode := m.header.FileInfo().Mode()
	if err := atomicfile.MakeNode(root, name, mode, uint32(m.header.Devmajor), uint32(m.header.Devminor)); err != nil {
		return err
	}
	return errors.Join(
		want.SetOnSpecial(filepath.Join(root.Name(), name), mode),
		root.Chtimes(name, m.modTime(), m.modTime()),
	)
}

func (p *Plan) planHardLink(ctx context.Context, name string, m member) (bool, error) {
	source, err := p.tree.locateLink(p.top, m.link)
	if err != nil {
		return false, err
	}
	if target, own := p.tree.links[source.path()]; own {
		m.kind = tar.TypeSymlink
		m.link = target
		return p.planSpecial(ctx, name, m)
	}
	source, err = p.tree.locate(p.top, m.link)
	if err != nil {
		return false, err
	}
	at, err := p.tree.locate(p.top, name)
	if err != nil {
		return false, err
	}
	if p.tree.isDirThatStays(at) || at.isLinkToSpecial() {
		return false, fmt.Errorf("%s is not a file, and the archive has one there", at.path())
	}
	p.tree.note(at.path(), kindFile)
	return p.claimAndPlan(at, name, func() (bool, error) { return p.planHardLinkAt(at, source, m) })
}

func (p *Plan) planHardLinkAt(at, source location, m member) (bool, error) {
	switch {
	case source.old == nil && p.Batch == nil:
		return true, nil
	case source.old == nil || source.old.IsDir():
		return false, fmt.Errorf("it is a hard link to %q, which is not a file that came before it", m.link)
	case os.SameFile(at.old, source.old):
		return false, nil
	}
	// If the source was copied only to change its attributes, linking to the copy doesn't count as a difference.
	at.sameContent = os.SameFile(at.old, p.tree.copied[source.path()])
	return !at.sameContent, p.tree.stage(at, func(root *os.Root, name string) error {
		if err := safepath.HardLink(source.now, filepath.Join(at.dir.work, name)); err != nil {
			return err
		}
		made, err := root.Lstat(name)
		if err != nil || !os.SameFile(made, source.old) {
			return errors.Join(fs.ErrInvalid, err)
		}
		return nil
	})
}
