package archive

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"time"
)

const maxMembers = 1_000_000

var (
	errTooMany    = errors.New("it has more than the limit of 1,000,000 members")
	errNotArchive = errors.New("it is not a tar or zip archive")
)

// member is one entry of a tar or zip.
type member struct {
	name string
	// kind is a tar type flag.
	kind byte
	link string
	size int64
	body io.Reader
	// mode is as chmod(2) takes it. defaultMode is true if the archive gives the member no mode.
	mode        uint32
	defaultMode bool
	// header is nil for a zip, whose owners and times aren't kept.
	header *tar.Header
}

func (m member) modTime() time.Time {
	if m.header == nil {
		return time.Time{}
	}
	return m.header.ModTime.Truncate(time.Microsecond)
}

// File is an archive to read. An [os.File] is one.
type File interface {
	io.ReaderAt
	Stat() (fs.FileInfo, error)
}

// walk visits every member, and succeeds only if the whole archive is sound.
func walk(f File, visit func(member) error) error {
	info, err := f.Stat()
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return errors.New("it is not a file")
	}
	data := io.NewSectionReader(f, 0, info.Size())
	start := make([]byte, blockSize)
	n, _ := data.ReadAt(start, 0) // a short file is told apart below
	if decompress := decompressorFor(start[:n]); decompress != nil {
		return walkTar(data, decompress, visit)
	}
	err = walkZip(data, visit)
	if errors.Is(err, errNotArchive) && bytes.HasPrefix(start, []byte("PK\x03\x04")) {
		return errors.New("it is a zip that is damaged or cut short")
	}
	if errors.Is(err, errNotArchive) && bytes.HasPrefix(bytes.TrimSpace(start), []byte("<")) {
		return errors.New("it is not a tar or zip archive, but looks like a web page")
	}
	return err
}

// damagedError is a fault in reading the archive, as opposed to one in writing its members.
type damagedError struct{ error }

func (e damagedError) Error() string { return "it is damaged: " + e.error.Error() }

// damageReader wraps a reader's errors in [damagedError].
type damageReader struct{ io.Reader }

func (c damageReader) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	if err != nil && err != io.EOF {
		err = damagedError{err}
	}
	return n, err
}

// contextReader fails once ctx ends, so that a deadline can interrupt one huge member.
type contextReader struct {
	ctx context.Context // io.Reader has no other way to take one
	io.Reader
}

func (r contextReader) Read(p []byte) (int, error) {
	if r.ctx.Err() != nil {
		return 0, context.Cause(r.ctx)
	}
	return r.Reader.Read(p)
}
