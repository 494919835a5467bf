package undo

import (
	"bytes"
	"io"
	"os"
	"sync"

	"example.com/cfn-bootstrap/internal/state/journal"
	"example.com/cfn-bootstrap/internal/sys/atomicfile"
)

const (
	// copiesName is the journal's file of copies. One file for all costs far less than a file for each.
	copiesName = "copies"
	// maxCopied is the size up to which a file that gets a backup is copied there.
	maxCopied = 1 << 20
)

// copier guards old files against a command that overwrites their backups, which are the same files.
// It does its best, and doesn't wait for the disk: a copy counts only if it has the right digest.
// It is safe for concurrent use.
type copier struct {
	path string

	mu   sync.Mutex
	file *os.File
	end  int64
}

// copyOld gives a change its digest, and a copy of the old file at saved if that is small.
func (c *copier) copyOld(change *journal.FileChange, saved string) (err error) {
	if change.Before.Kind != atomicfile.File || change.Before.Size > maxCopied {
		old, err := atomicfile.TakeFingerprint(saved)
		change.Before.Digest = old.Digest
		return err
	}
	f, err := os.Open(saved)
	if err != nil {
		return err
	}
	defer f.Close()
	content := make([]byte, change.Before.Size)
	n, _ := io.ReadFull(f, content) // if it is being written to, the digest won't match later
	if change.Before.Digest, err = atomicfile.Digest(bytes.NewReader(content[:n])); err == nil {
		change.CopyAt = c.add(content[:n])
	}
	return err
}

func (c *copier) add(content []byte) (offset *int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.file == nil {
		var err error
		if c.file, err = os.OpenFile(c.path, os.O_WRONLY|os.O_CREATE, 0o600); err != nil {
			return nil
		}
		c.end, _ = c.file.Seek(0, io.SeekEnd)
	}
	if _, err := c.file.WriteAt(content, c.end); err != nil {
		_ = c.file.Truncate(c.end) // the room may be needed for the journal itself
		return nil
	}
	offset = new(c.end)
	c.end += int64(len(content))
	return offset
}

func (c *copier) close() {
	if c.file != nil {
		_ = c.file.Close()
	}
}

// copyOf returns the copy of a change's old content, and whether there is one that is whole.
func (r *rollback) copyOf(c change) (content []byte, whole bool) {
	if c.CopyAt == nil {
		return nil, false
	}
	f, err := os.Open(r.Journal.Path(copiesName))
	if err != nil {
		return nil, false
	}
	defer f.Close()
	content = make([]byte, c.Before.Size)
	_, _ = f.ReadAt(content, *c.CopyAt) // the digest tells
	digest, _ := atomicfile.Digest(bytes.NewReader(content))
	return content, digest == c.Before.Digest
}

// recreate returns a file in the journal that is as a change's old file was, made from the copy of its content.
func (r *rollback) recreate(c change, content []byte) (string, error) {
	path := r.Journal.Path(c.Saved + ".copy")
	if now, _ := atomicfile.TakeFingerprint(path); now.SameContent(c.Before) || r.DryRun {
		return path, nil
	}
	_ = os.Remove(path) // a kill may have left part of it
	return path, atomicfile.Recreate(r.Journal.Path(c.Saved), path, bytes.NewReader(content), c.Before)
}
