package archive

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"os"
	"slices"
	"strings"

	"example.com/cfn-bootstrap/internal/sys/atomicfile"
	"example.com/cfn-bootstrap/internal/sys/paths"
)

// Members is the set of things that archives have put on the host, as sorted hashes of path and kind. It distinguishes
// a link from an earlier version of the archive, which is replaced, from one of the host's own links, which is
// followed.
type Members []uint64

// With returns the union of two sets. The second need not be in order.
func (m Members) With(more Members) Members {
	union := slices.Concat(m, more)
	slices.Sort(union)
	return slices.Compact(union)
}

// Has reports whether whatever is at path is in the set. None of path's parents may be a link.
func (m Members) Has(path string) bool {
	if len(m) == 0 {
		return false
	}
	kind := kindFile
	if target, err := os.Readlink(path); err == nil {
		kind = kindLinkTo(target)
	} else if leadsToDir(path) {
		kind = kindDir
	}
	_, found := slices.BinarySearch(m, hashOf(path, kind))
	return found
}

// Members returns what this version of the archive and the earlier ones have put on the host.
func (p *Plan) Members() Members { return p.Earlier.With(p.tree.members) }

const (
	kindFile = "file"
	kindDir  = "directory"
)

func kindLinkTo(target string) string { return "link to " + target }

func hashOf(path, kind string) uint64 {
	sum := sha256.Sum256([]byte(paths.Key(path) + "\x00" + kind))
	return binary.BigEndian.Uint64(sum[:])
}

func (t *tree) note(path, kind string) { t.members = append(t.members, hashOf(path, kind)) }

// isLeftOver reports whether the thing at a location came from an earlier version of the archive.
func (t *tree) isLeftOver(at location) bool {
	if _, claimed := t.claimed[paths.Key(at.path())]; claimed || at.now != at.path() { // it is this version's
		return false
	}
	return t.earlier.Has(at.path())
}

// staleLinkError makes [Prepare] read the archive again, treating this link as left over from an earlier version.
type staleLinkError struct {
	path   string
	member uint64
}

func (e staleLinkError) Error() string { return "the link " + e.path + " leads to another member" }

// claim records which member, other than a directory, goes to a location. via is the link at the member's own path that
// redirected it there, or "".
type claim struct{ name, via string }

// claim records that the named member goes to a location. If a different member has gone there, it returns its name.
//
// If a link at either member's own path causes the collision, claim returns a [staleLinkError].
// This catches harmful links from an earlier version that has no record, because another tool unpacked it.
func (t *tree) claim(at location, name string) (rival string, _ error) {
	key := paths.Key(at.path())
	other, claimed := t.claimed[key]
	t.claimed[key] = claim{name, at.via}
	switch {
	case !claimed || paths.Key(other.name) == paths.Key(name):
		return "", nil
	case other.via == "" && at.via == "":
		return other.name, nil
	}
	return other.name, t.staleLink(cmp.Or(at.via, other.via))
}

// staleLink returns a [staleLinkError] for a link that leads to another member.
// It returns nil if the link already counts as left over, since reading the archive again would not help.
func (t *tree) staleLink(link string) error {
	target, err := os.Readlink(link)
	if err != nil {
		return err
	}
	member := hashOf(link, kindLinkTo(target))
	if _, known := slices.BinarySearch(t.earlier, member); known {
		return nil
	}
	return staleLinkError{link, member}
}

func leadsToDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// moveTo returns the move that puts a staged member in place.
func moveTo(at location) atomicfile.Move {
	move := atomicfile.Move{Path: at.path(), Replaces: at.old}
	if at.isInTheWay() {
		move.Replaces = nil
	}
	return move
}

// isInTheWay reports whether the old occupant of a name must go first. A rename can't replace a directory, or put one
// in the place of anything else.
func (l location) isInTheWay() bool { return l.old != nil && (l.old.IsDir() || l.becomesDir) }

// mayBeSystemLink reports whether a link could be part of the system's own layout, as /bin and /var/run are.
func mayBeSystemLink(path string) bool { return strings.Count(path, "/") <= 2 && leadsToDir(path) }

// displaced returns the paths that [Plan.clearWay] moves aside.
func (t *tree) displaced() (moved []string) {
	for _, at := range t.inTheWay {
		if !at.isLink() {
			moved = append(moved, at.path())
		}
	}
	return moved
}

// clearWay removes the links that are in the way of directories. Anything else may hold data, and is kept as NAME.bak.
func (p *Plan) clearWay() error {
	for _, at := range p.tree.inTheWay {
		if at.isLink() {
			if err := p.Batch.Remove(at.path()); err != nil {
				return err
			}
			continue
		}
		backup, err := p.Batch.MoveAside(at.path())
		if err != nil {
			return err
		}
		p.Log.Warnf("%s has another file type in this version of the archive; the old one is now %s", at.path(), backup)
	}
	return nil
}
