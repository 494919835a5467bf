package archive

import (
	"bytes"
	"errors"
	"io"
	"os"

	"example.com/cfn-bootstrap/internal/sys/atomicfile"
)

const chunkSize = 128 << 10

func (p *Plan) planFile(at location, m member, want atomicfile.Attributes) (differs bool, err error) {
	delete(p.changes, at.now) // an earlier member may have had this name
	if !at.isFile() || at.old.Size() != m.size {
		return true, p.stageFile(at, m, want)
	}
	old, err := atomicfile.OpenSame(at.now, at.old)
	if err != nil {
		return false, err
	}
	defer old.Close()
	m.body, at.sameContent, err = p.compare(old, m.body)
	if err != nil {
		return false, err
	}
	if !at.sameContent {
		return true, p.stageFile(at, m, want)
	}
	change := atomicfile.Change{
		Path: at.now, Old: at.old, Want: want, ModTime: m.modTime(), Staged: at.now != at.path(),
	}
	differs = atomicfile.AttributesOf(at.old) != want
	switch {
	case isDone(change):
	case atomicfile.HasOtherNames(at.old):
		// Changing the file in place would change its other hard links too, so replace it with a copy.
		// The archive's own hard links are then made to the copy.
		err = p.stageFile(at, m, want)
	default:
		p.changes[change.Path] = change
	}
	return differs, err
}

func (p *Plan) stageFile(at location, m member, want atomicfile.Attributes) error {
	if p.Batch == nil {
		_, err := io.Copy(io.Discard, m.body) // a zip's checksum shows only at the end
		return err
	}
	return p.tree.stage(at, func(root *os.Root, name string) error {
		f, err := root.OpenFile(name, atomicfile.CreateFlags, 0o600)
		if err != nil {
			return err
		}
		if err := p.fill(f, at, m, want); err != nil {
			_ = f.Close()
			return err
		}
		return p.Batch.Written(f)
	})
}

func (p *Plan) fill(f *os.File, at location, m member, want atomicfile.Attributes) error {
	// The wrappers hide ReadFrom and WriteTo, which would allocate a buffer for each file.
	if _, err := io.CopyBuffer(struct{ io.Writer }{f}, struct{ io.Reader }{m.body}, p.buffer[chunkSize:]); err != nil {
		return err
	}
	if at.isFile() { // labels and ACLs stay, as they would if the file were overwritten
		atomicfile.CopyExtended(f, at.now, func(name string) bool { return name != "security.capability" })
	}
	return errors.Join(want.Set(f), atomicfile.SetModTime(f, m.modTime()))
}

// compare reads body for as long as it matches old, and reports whether all of it does.
// It also returns a reader of body's whole content, which takes the part already consumed from old.
func (p *Plan) compare(old *os.File, body io.Reader) (content io.Reader, same bool, err error) {
	ours := p.buffer[:chunkSize]
	theirs := p.buffer[chunkSize:]
	for matched := int64(0); ; {
		n, err := body.Read(ours)
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, false, err
		}
		k, _ := io.ReadFull(old, theirs[:n]) // what can't be read differs
		if !bytes.Equal(ours[:n], theirs[:k]) {
			return io.MultiReader(io.NewSectionReader(old, 0, matched), bytes.NewReader(ours[:n]), body), false, nil
		}
		matched += int64(n)
		if errors.Is(err, io.EOF) {
			return io.NewSectionReader(old, 0, matched), true, nil
		}
	}
}
