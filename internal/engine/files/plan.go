package files

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/internal/sys/account"
	"example.com/cfn-bootstrap/internal/sys/atomicfile"
	"example.com/cfn-bootstrap/internal/sys/safepath"
)

// Plan is the difference between one file and the host.
type Plan struct {
	// New is true if nothing is at the path. Rewrite is true if the content or the kind of file must change.
	New, Rewrite bool
	// Attributes describes differences in mode, owner and group.
	Attributes []string

	file    initconfig.File
	content content
	old     fs.FileInfo // nil if New
	want    atomicfile.Attributes
	// secret is true if the new content holds a secret, or the old content may.
	secret bool
	// noAccount is the error for an owner or group that doesn't exist.
	// Only Apply returns it, so that a dry run can show a file whose owner an earlier step would create.
	noAccount error
}

// Empty reports whether the file already matches its entry.
func (p *Plan) Empty() bool { return !p.Rewrite && len(p.Attributes) == 0 }

// Wanted returns the attributes that the file is to have.
func (p *Plan) Wanted() atomicfile.Attributes { return p.want }

// Size returns the size of the content.
func (p *Plan) Size() int64 { return p.content.size }

// Fingerprint returns what the path holds once the plan is applied. It reads all of the content.
func (p *Plan) Fingerprint() (atomicfile.Fingerprint, error) {
	f := atomicfile.Fingerprint{Kind: atomicfile.File, Attributes: p.want, Size: p.content.size}
	if p.file.Link {
		f = atomicfile.Fingerprint{Kind: atomicfile.Link, Attributes: p.want}
		f.Mode = 0o777 // the mode that it is given is its target's
	}
	var err error
	f.Digest, err = atomicfile.Digest(p.content.reader())
	return f, err
}

// Plan compares f with the host, and changes nothing. download is f's content if f has a source, and otherwise nil.
// It must stay open until the plan has been applied.
func (w *Writer) Plan(ctx context.Context, f initconfig.File, download *os.File) (*Plan, error) {
	content, err := w.contentOf(ctx, f, download)
	if err != nil {
		return nil, err
	}
	old, err := safepath.Lstat(f.Name)
	switch {
	case atomicfile.IsNotDirectory(err):
		return nil, errors.New("one of its parents is a file, not a directory")
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return nil, err
	}
	p := &Plan{New: err != nil, file: f, content: content, old: old}
	p.secret = f.HasSecrets || w.Secrets.Files.MayHold(f.Name)
	if err := w.chooseAttributes(ctx, p); err != nil {
		return nil, err
	}
	if f.Link {
		p.Rewrite = !leadsTo(f.Name, f.Content.V)
	} else {
		p.Rewrite, err = content.differsFrom(f.Name, old)
		if err != nil {
			return nil, err
		}
	}
	if !p.New {
		p.compareAttributes()
	}
	return p, nil
}

func (w *Writer) chooseAttributes(ctx context.Context, p *Plan) error {
	f := p.file
	p.want = atomicfile.NewOwner(w.realDir(f.Name).info)
	var ownerErr, groupErr error
	if f.Owner.Set {
		p.want.UID, ownerErr = w.ids.UID(ctx, f.Owner.V)
	}
	if f.Group.Set {
		p.want.GID, groupErr = w.ids.GID(ctx, f.Group.V)
	}
	for _, err := range []error{groupErr, ownerErr} {
		if errors.Is(err, account.ErrUnknown) {
			p.noAccount = err
		} else if err != nil {
			return err
		}
	}
	p.want.Mode = w.chooseMode(p)
	if !f.Link {
		p.want = p.want.Supported()
	}
	return nil
}

// chooseMode returns a file's mode, once its owner and group have been chosen.
func (w *Writer) chooseMode(p *Plan) uint32 {
	switch {
	case p.file.Mode.Set:
		return p.file.Mode.V
	case p.file.HasSecrets:
		return secretMode
	}
	current := p.old
	if current != nil && atomicfile.IsLink(current) {
		target, _ := safepath.Resolve(p.file.Name) // a link that dangles, or is not trusted, gives no mode
		current, _ = safepath.Lstat(target)
	}
	if current == nil || !current.Mode().IsRegular() {
		return 0o664 &^ w.umask
	}
	have := atomicfile.AttributesOf(current)
	if !have.SameOwner(p.want) { // otherwise a user could plant a file that makes root's file setuid
		have.Mode &^= 0o6000
	}
	return have.Mode
}

// KeepAttributes makes the plan use the given mode and owner, instead of those in the file's entry.
func (p *Plan) KeepAttributes(attributes atomicfile.Attributes) {
	p.want, p.noAccount, p.Attributes = attributes, nil, nil
	if !p.New {
		p.compareAttributes()
	}
}

func (p *Plan) compareAttributes() {
	have := atomicfile.AttributesOf(p.old)
	if p.file.Link && !p.Rewrite { // an existing link keeps any owner or group that the entry doesn't set
		isLink := p.old.Mode()&fs.ModeSymlink != 0
		if !p.file.Owner.Set || !isLink {
			p.want.UID = have.UID
		}
		if !p.file.Group.Set || !isLink {
			p.want.GID = have.GID
		}
	}
	if p.noAccount != nil {
		p.Attributes = append(p.Attributes, p.noAccount.Error()+" yet")
	} else if !have.SameOwner(p.want) {
		owner := fmt.Sprintf("owner %d:%d to %d:%d", have.UID, have.GID, p.want.UID, p.want.GID)
		p.Attributes = append(p.Attributes, owner)
	}
	if have.Mode != p.want.Mode && !p.file.Link && p.old.Mode().IsRegular() {
		p.Attributes = append(p.Attributes, fmt.Sprintf("mode %04o to %04o", have.Mode, p.want.Mode))
	}
}

// parentOf is filepath.Dir without the cleaning, which is wrong when ".." follows a link.
func parentOf(path string) string {
	dir, _ := filepath.Split(path)
	return dir
}
