// Package archive unpacks tar and zip archives over a directory, all or nothing.
//
// One pass compares each member with the host and stages those that differ
// under temporary names; a new directory is staged whole. Only once the entire
// archive has proved sound is anything moved into place. Start at [Prepare].
package archive

import (
	"archive/tar"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sirupsen/logrus"

	"example.com/cfn-bootstrap/internal/sys/account"
	"example.com/cfn-bootstrap/internal/sys/atomicfile"
	"example.com/cfn-bootstrap/internal/text/weburl"
)

// Options say where and how to unpack.
type Options struct {
	Dir string
	// DropTop drops the top directory, if the archive has only one.
	DropTop bool
	// Batch receives the staged changes. If it is nil, the archive is only compared with the host.
	Batch    *atomicfile.Batch
	Accounts *account.Database
	Log      logrus.FieldLogger
	// Earlier is what earlier versions of the archive have put on the host.
	// This version's members may replace those, even with a different kind of file.
	Earlier Members
	// OnMember is called with each member's path, and whether the member differs from the host. It may be nil.
	OnMember func(path string, differs bool)
}

// HasThrowawayTop reports whether location is one of GitHub's archives, whose top directory is named for a commit.
func HasThrowawayTop(location string) bool {
	u, err := weburl.Parse(strings.ToLower(location))
	if err != nil || u.Host != "github.com" {
		return false
	}
	return strings.Contains(u.Path, "/tarball/") || strings.Contains(u.Path, "/zipball/")
}

// Open opens a local archive. It returns an error if path is not a regular file.
func Open(path string) (*os.File, error) {
	// Opening a FIFO would block.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a file", path)
	}
	return os.Open(path)
}

// Plan is an archive that has been compared and staged.
type Plan struct {
	// Changed counts the members that differ from the host, and Examples names the first few.
	Changed  int
	Examples []string
	// Displaced lists the files and directories of an earlier version that the commit moves to NAME.bak.
	Displaced []string

	Options
	tree *tree
	top  *dir // nil until a member needs it
	ids  *account.IDs
	// changes holds, by path, the attributes to set on directories, and on files whose content is already right.
	changes map[string]atomicfile.Change
	buffer  []byte
}

// Prepare reads the whole archive, compares it with the host, and stages the members that differ.
// The caller must call [Plan.Commit] or [Plan.Discard] on the result. After an error, nothing is left staged.
func Prepare(ctx context.Context, f File, o Options) (*Plan, error) {
	var err error
	o.Dir, err = filepath.Abs(o.Dir)
	if err != nil {
		return nil, err
	}
	prefix := ""
	if o.DropTop {
		prefix, err = singleTop(ctx, f)
		if err != nil {
			return nil, err
		}
	}
	for {
		p, err := prepare(ctx, f, o, prefix)
		stale, found := errors.AsType[staleLinkError](err)
		if !found {
			return p, err
		}
		o.Earlier = o.Earlier.With(Members{stale.member})
	}
}

func prepare(ctx context.Context, f File, o Options, prefix string) (*Plan, error) {
	tree := newTree(o.Batch, o.Earlier)
	defer tree.closeHandle()
	p := &Plan{
		Options: o, tree: tree, ids: o.Accounts.IDs(),
		changes: map[string]atomicfile.Change{}, buffer: make([]byte, 2*chunkSize),
	}
	err := walk(f, func(m member) error {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		m.body = contextReader{ctx, m.body}
		return p.visit(ctx, m, prefix)
	})
	if err != nil {
		p.Discard()
		return nil, err
	}
	p.Displaced = tree.displaced()
	return p, nil
}

// singleTop returns the top-level directory that holds every member, or "" if there is none.
func singleTop(ctx context.Context, f File) (string, error) {
	errSeveral := errors.New("several tops")
	var top string
	err := walk(f, func(m member) error {
		first, _, nested := strings.Cut(cleanName(m.name), "/")
		if first == "." {
			return nil
		}
		top = cmp.Or(top, first)
		if first != top || first == "" || first == ".." || !nested && m.kind != tar.TypeDir {
			return errSeveral
		}
		return context.Cause(ctx)
	})
	if errors.Is(err, errSeveral) {
		return "", nil
	}
	return top, err
}

func (p *Plan) visit(ctx context.Context, m member, prefix string) error {
	name, err := relative(p.Dir, m.name, prefix)
	if err == nil && m.kind == tar.TypeLink {
		m.link, err = relative(p.Dir, m.link, prefix)
	}
	if err != nil || prefix != "" && name == "." {
		return err
	}
	if p.top == nil {
		p.top, err = p.tree.walk(nil, p.Dir)
		if err != nil {
			return err
		}
	}
	differs, err := p.planMember(ctx, name, m)
	if _, damaged := errors.AsType[damagedError](err); err != nil && !damaged {
		err = fmt.Errorf("member %q: %w", m.name, err)
	}
	if differs {
		p.Changed++
		if len(p.Examples) < 3 {
			p.Examples = append(p.Examples, name)
		}
	}
	if p.OnMember != nil {
		p.OnMember(filepath.Join(p.Dir, name), differs)
	}
	return err
}

func cleanName(name string) string { return path.Clean(filepath.ToSlash(name)) }

// relative returns a member's clean path below dir, without the top directory prefix.
func relative(dir, name, prefix string) (string, error) {
	clean := cleanName(name)
	if path.IsAbs(clean) {
		clean, _ = filepath.Rel(dir, clean) // it is empty if dir has a drive
	}
	if prefix != "" && clean != "" {
		clean = path.Clean("./" + strings.TrimPrefix(clean+"/", prefix+"/"))
	}
	if !filepath.IsLocal(clean) || !isValidName(clean) {
		return "", fmt.Errorf("member %q lies outside %s", name, dir)
	}
	return clean, nil
}

// Discard removes what was staged.
func (p *Plan) Discard() {
	if p.Batch != nil {
		p.tree.queueMoves()
		p.Batch.Discard()
	}
}

// Commit moves the staged members into place, and sets their attributes. The plan must have a Batch.
func (p *Plan) Commit(ctx context.Context) error {
	if err := p.applyChanges(true); err != nil {
		p.Discard()
		return err
	}
	p.tree.queueMoves()
	if err := p.clearWay(); err != nil {
		p.Batch.Discard()
		return err
	}
	if err := p.Batch.Commit(ctx); err != nil {
		return err
	}
	return p.applyChanges(false)
}

func (p *Plan) applyChanges(staged bool) error {
	changes := p.dueChanges(staged)
	if err := p.Batch.AnnounceChanges(changes); err != nil {
		return err
	}
	for _, c := range changes {
		err := p.Batch.Change(c)
		// Without root, a shared directory such as /tmp is not ours to change.
		if err != nil && (!c.Old.IsDir() || !errors.Is(err, fs.ErrPermission)) {
			return err
		}
	}
	return nil
}

// dueChanges returns the attribute changes still to be made, to staged paths or to paths in place.
// The deepest come first, since a directory's new mode may block access to its content.
func (p *Plan) dueChanges(staged bool) []atomicfile.Change {
	var due []atomicfile.Change
	for _, path := range slices.Backward(slices.Sorted(maps.Keys(p.changes))) {
		c := p.changes[path]
		if c.Staged != staged {
			continue
		}
		now, err := os.Lstat(path)
		if err != nil || !os.SameFile(now, c.Old) {
			continue // a later member has replaced it
		}
		c.Old = now
		if !isDone(c) {
			due = append(due, c)
		}
	}
	return due
}

func isDone(c atomicfile.Change) bool {
	return atomicfile.AttributesOf(c.Old) == c.Want && (c.ModTime.IsZero() || c.Old.ModTime().Equal(c.ModTime))
}
