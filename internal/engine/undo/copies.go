package undo

import (
	"io"
	"os"
	"sync"

	"example.com/cfn-bootstrap/internal/state/journal"
	"example.com/cfn-bootstrap/internal/sys/atomicfile"
)

// copiesName is the file, in the journal, that holds all the copies end to end.
// One file costs far less than a file for each copy.
const copiesName = "copies"

// copier copies old files into the journal. The journal's saved file and FILE.bak are hard links to the same file, so a
// command that overwrites the backup would destroy both.
//
// Copies are best effort and are not synced; a rollback uses one only if its digest is right.
// A copier is safe for concurrent use.
type copier struct {
	path string

	mu   sync.Mutex
	file *os.File
}

// copyOld sets change.Before.Digest from the old file at saved, and copies that file if there is room.
func (c *copier) copyOld(change *journal.FileChange, saved string) error {
	old, err := atomicfile.TakeFingerprint(saved)
	change.Before.Digest = old.Digest
	if err != nil || old.Kind != atomicfile.File {
		return err
	}
	f, err := os.Open(saved)
	if err != nil {
		return err
	}
	defer f.Close()
	change.CopyAt = c.add(f, change.Before.Size) // if it is being written to, the digest won't match later
	return nil
}

func (c *copier) add(content io.Reader, size int64) (offset *int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.file == nil {
		var err error
		if c.file, err = os.OpenFile(c.path, os.O_WRONLY|os.O_CREATE, 0o600); err != nil {
			return nil
		}
	}
	start, err := c.file.Seek(0, io.SeekEnd)
	if err != nil {
		return nil
	}
	if _, err := io.CopyN(c.file, content, size); err != nil {
		_ = c.file.Truncate(start) // the room may be needed for the journal itself
		return nil
	}
	return &start
}

func (c *copier) close() {
	if c.file != nil {
		_ = c.file.Close()
	}
}

// hasCopy reports whether the journal has a whole copy of a change's old content.
func (r *rollback) hasCopy(c change) bool {
	return c.CopyAt != nil && hasOldContentAt(r.Journal.Path(copiesName), *c.CopyAt, c)
}

// hasOldContentAt reports whether a file holds a change's old content, from an offset on.
func hasOldContentAt(path string, offset int64, c change) bool {
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	digest, err := atomicfile.Digest(io.NewSectionReader(f, offset, c.Before.Size))
	return err == nil && digest == c.Before.Digest
}

// recreate rebuilds a change's old file from its copy, in the journal's directory, and returns its path.
func (r *rollback) recreate(c change) (string, error) {
	path := r.Journal.Path(c.Saved + ".copy")
	if now, _ := atomicfile.TakeFingerprint(path); now.SameContent(c.Before) || r.DryRun {
		return path, nil
	}
	copies, err := os.Open(r.Journal.Path(copiesName))
	if err != nil {
		return "", err
	}
	defer copies.Close()
	_ = os.Remove(path) // a kill may have left part of it
	content := io.NewSectionReader(copies, *c.CopyAt, c.Before.Size)
	return path, atomicfile.Recreate(r.Journal.Path(c.Saved), path, content, c.Before)
}
