package archive

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"example.com/cfn-bootstrap/internal/sys/atomicfile"
	"example.com/cfn-bootstrap/internal/sys/paths"
	"example.com/cfn-bootstrap/internal/sys/safepath"
)

// dir is a directory as it will be after the commit.
type dir struct {
	parent *dir
	// path has no links in it. work is where the directory is now, which differs while it is staged.
	path, work string
	// info is nil for a new directory that is only being planned.
	info  fs.FileInfo
	isNew bool
}

// location is a name in a directory, and whatever currently has that name.
type location struct {
	dir  *dir
	name string
	// old describes what has the name, and is nil if nothing does. now is the path at which old can be reached, which
	// differs from path() while it is staged.
	old fs.FileInfo
	now string
	// via is the host's link that was followed to reach this name, or "".
	via string
	// sameContent is true if old already has the member's content.
	sameContent bool
	// becomesDir is true if a directory is staged for the name.
	becomesDir bool
}

func (l location) path() string          { return filepath.Join(l.dir.path, l.name) }
func (l location) isFile() bool          { return l.old != nil && l.old.Mode().IsRegular() }
func (l location) isLink() bool          { return l.old != nil && atomicfile.IsLink(l.old) }
func (l location) isLinkToSpecial() bool { return l.via != "" && l.old != nil && !l.isFile() }

// tree is the host's file system with the archive's changes so far laid over it.
type tree struct {
	batch *atomicfile.Batch
	// dirs holds the directories seen so far, by path. The path of a link that was followed maps to its target.
	dirs map[string]*dir
	// links holds the archive's own symbolic links, and their targets.
	links map[string]string
	// copied holds the files that are replaced only for the sake of their attributes.
	copied map[string]fs.FileInfo
	moves  []atomicfile.Move
	moved  map[string]int // path → index in moves
	// following holds the links whose targets are being looked up, the innermost last.
	following []string

	// earlier is what earlier versions of the archive have left, and members what this one leaves.
	earlier, members Members
	// claimed maps the real path of each file or link to the last member that has been put there.
	claimed map[string]claim
	// inTheWay holds leftovers of earlier versions that a rename can't replace, so that they must be removed first.
	inTheWay []location

	// handle is open on handleDir, the directory that was last written to.
	handle    *os.Root
	handleDir *dir
}

func newTree(batch *atomicfile.Batch, earlier Members) *tree {
	return &tree{
		batch: batch, earlier: earlier, claimed: map[string]claim{},
		dirs: map[string]*dir{}, links: map[string]string{}, copied: map[string]fs.FileInfo{}, moved: map[string]int{},
	}
}

// root returns the top of the volume that an absolute path is on, and the rest of the path.
func (t *tree) root(path string) (top *dir, rest string, err error) {
	volume := filepath.VolumeName(path)
	name := volume + string(filepath.Separator)
	if t.dirs[paths.Key(name)] == nil {
		info, err := os.Lstat(name)
		if err != nil {
			return nil, "", err
		}
		t.dirs[paths.Key(name)] = &dir{path: name, work: name, info: info}
	}
	return t.dirs[paths.Key(name)], path[len(volume):], nil
}

func (t *tree) lookUp(d *dir, name string) (location, error) {
	at := location{dir: d, name: name, now: filepath.Join(d.work, name)}
	if i, staged := t.moved[paths.Key(at.path())]; staged {
		at.now = t.moves[i].Temp
	}
	if d.info == nil {
		return at, nil
	}
	var err error
	at.old, err = os.Lstat(at.now)
	if errors.Is(err, fs.ErrNotExist) {
		return at, nil
	}
	return at, err
}

// walk returns the directory at path, staging any directories that are missing. A relative path starts at d.
func (t *tree) walk(d *dir, path string) (_ *dir, err error) {
	if filepath.IsAbs(path) {
		if d, path, err = t.root(path); err != nil {
			return nil, err
		}
	}
	for name := range strings.SplitSeq(filepath.ToSlash(path), "/") {
		child, err := t.enter(d, name, 0o777)
		if err != nil {
			return nil, err
		}
		d = child
	}
	return d, nil
}

// enter returns a subdirectory. If it is missing, it is staged with perm.
func (t *tree) enter(d *dir, name string, perm fs.FileMode) (*dir, error) {
	if name == ".." && d.parent != nil {
		return d.parent, nil
	}
	path := filepath.Join(d.path, name)
	if path == d.path {
		return d, nil
	}
	if _, own := t.links[path]; own {
		return nil, throughOwnLink(path)
	}
	if known := t.dirs[paths.Key(path)]; known != nil {
		return known, nil
	}
	at, err := t.lookUp(d, name)
	child := &dir{parent: d, path: path, work: at.now, info: at.old}
	switch {
	case err != nil:
	case at.old == nil && len(t.following) > 0: // it may be on a volume that has not been mounted
		err = fmt.Errorf("the link %s leads nowhere: there is no directory %s", t.following[len(t.following)-1], path)
	case at.old == nil, !at.old.IsDir() && t.isLeftOver(at):
		child.info = nil
		err = t.makeDir(child, at, perm)
	case at.isLink():
		err = t.follow(at, func(target string) (reached string, err error) {
			if child, err = t.walk(d, target); err != nil {
				return "", err
			}
			return child.path, nil
		})
	case !at.old.IsDir():
		err = fmt.Errorf("%s is a file, where a directory is needed", path)
	}
	if err != nil {
		return nil, err
	}
	t.dirs[paths.Key(path)] = child
	return child, nil
}

func throughOwnLink(path string) error {
	return fmt.Errorf("it would be written through %s, a link from the same archive", path)
}

// follow calls next with the target of one of the host's links, and checks that the link can be trusted. next must
// return the path that it has reached, with all links resolved.
func (t *tree) follow(at location, next func(target string) (reached string, _ error)) error {
	link, err := safepath.ReadLink(at.path())
	if err != nil {
		return err
	}
	// Check before following too, so that a user's dangling link is refused as untrusted.
	if err := link.Check(link.Path); err != nil {
		return err
	}
	if len(t.following) == safepath.MaxLinks {
		return fmt.Errorf("the link %s leads in a circle", link.Path)
	}
	t.following = append(t.following, link.Path)
	defer func() { t.following = t.following[:len(t.following)-1] }()
	reached, err := next(link.Target)
	if err != nil {
		return err
	}
	return link.Check(reached) // the link's owner may have changed where it leads since the first look
}

// locateLink returns the location of path itself, even if that is a link.
func (t *tree) locateLink(from *dir, path string) (location, error) {
	parent, name := filepath.Split(strings.TrimRight(path, "/"))
	d, err := t.walk(from, parent)
	if err != nil {
		return location{}, err
	}
	return t.lookUp(d, name)
}

// locate returns the location of a file at path, after following the host's links, also at the path's end.
func (t *tree) locate(from *dir, path string) (location, error) {
	at, err := t.locateLink(from, path)
	if err != nil {
		return at, err
	}
	if t.isOwnLink(at) {
		return at, throughOwnLink(at.path())
	}
	if !at.isLink() || t.isLeftOver(at) {
		return at, nil
	}
	link := at.path()
	err = t.follow(at, func(target string) (reached string, err error) {
		at, err = t.locate(at.dir, target)
		if t.isOwnLink(at) {
			err = cmp.Or(t.staleLink(link), err)
		}
		if err != nil {
			return "", err
		}
		return at.path(), nil
	})
	at.via = link
	return at, err
}

// isOwnLink reports whether this archive has put a symbolic link at a location. It is false for the zero location.
func (t *tree) isOwnLink(at location) bool {
	if at.dir == nil {
		return false
	}
	_, own := t.links[at.path()]
	return own
}

// isDirThatStays reports whether a location has a directory that must stay, because it is the host's own or is part of
// this version of the archive.
func (t *tree) isDirThatStays(at location) bool {
	known := t.dirs[paths.Key(at.path())]
	if at.name == "." || at.name == ".." || known != nil && paths.Key(known.path) == paths.Key(at.path()) {
		return true
	}
	return at.old != nil && at.old.IsDir() && (at.via != "" || !t.isLeftOver(at))
}
