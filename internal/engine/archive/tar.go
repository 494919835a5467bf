package archive

import (
	"archive/tar"
	"bufio"
	"bytes"
	"compress/bzip2"
	"errors"
	"io"
	"strconv"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/klauspost/readahead"
	"github.com/mikelolasagasti/xz"
)

const blockSize = 512

type decompressor func(io.Reader) (io.ReadCloser, error)

// decompressorFor detects a tar's compression from its first block. It returns nil if the data is not a tar.
func decompressorFor(start []byte) decompressor {
	has := func(magic string) bool { return bytes.HasPrefix(start, []byte(magic)) }
	switch {
	case isTarHeader(start):
		return func(r io.Reader) (io.ReadCloser, error) { return io.NopCloser(r), nil }
	case has("\x1f\x8b"):
		return func(r io.Reader) (io.ReadCloser, error) { return gzip.NewReader(r) }
	case has("BZh"):
		return unbzip2
	case has("\xfd7zXZ\x00"):
		return unxz
	case has("\x28\xb5\x2f\xfd"), has("\x50\x2a\x4d\x18"): // pzstd starts with a skippable frame
		return unzstd
	}
	return nil
}

func unbzip2(r io.Reader) (io.ReadCloser, error) { return io.NopCloser(bzip2.NewReader(r)), nil }

func unxz(r io.Reader) (io.ReadCloser, error) {
	plain, err := xz.NewReader(r, 0)
	return io.NopCloser(plain), err
}

func unzstd(r io.Reader) (io.ReadCloser, error) {
	plain, err := zstd.NewReader(r,
		zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(true), zstd.WithDecoderMaxWindow(128<<20))
	if err != nil {
		return nil, err
	}
	return plain.IOReadCloser(), nil
}

// isTarHeader reports whether block is a tar header. It tests the checksum, as the oldest format has no magic number.
// A block of zeros counts too: it is an empty archive.
func isTarHeader(block []byte) bool {
	if len(block) < blockSize {
		return false
	}
	const from, to = 148, 156
	var sum int64
	for i, b := range block[:blockSize] {
		if from <= i && i < to {
			b = ' '
		}
		sum += int64(b)
	}
	stated, err := octal(block[from:to])
	return err == nil && stated == sum || sum == (to-from)*' '
}

func octal(field []byte) (int64, error) {
	return strconv.ParseInt(string(bytes.Trim(field, " \x00")), 8, 64)
}

// openTar returns the decompressed stream. It decompresses ahead in another goroutine, while the caller writes files.
func openTar(data *io.SectionReader, decompress decompressor) (io.ReadCloser, error) {
	plain, err := decompress(bufio.NewReaderSize(io.NewSectionReader(data, 0, data.Size()), 128<<10))
	if err != nil {
		return nil, damagedError{err}
	}
	return readahead.NewReadCloserSize(plain, 8, 256<<10)
}

func walkTar(data *io.SectionReader, decompress decompressor, visit func(member) error) error {
	stream, err := openTar(data, decompress)
	if err != nil {
		return err
	}
	defer stream.Close()
	r := tar.NewReader(stream)
	var tiny int
	var counted bool
	for count := 1; ; count++ {
		h, err := r.Next()
		switch {
		case errors.Is(err, io.EOF):
			// The compressor's checksum comes last. Padding after that is no damage.
			_, err := io.Copy(io.Discard, stream)
			if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, gzip.ErrHeader) {
				return damagedError{err}
			}
			return nil
		case errors.Is(err, tar.ErrHeader) && count == 1:
			return errNotArchive
		case err != nil:
			return damagedError{err}
		case count > maxMembers:
			return errTooMany
		case h.Typeflag == tar.TypeXGlobalHeader, h.Typeflag == 'V': // notes on the archive
			continue
		}
		if h.Size <= blockSize {
			tiny++
		}
		// If the archive looks like a flood of tiny members, count them first, rather than hit the limit after writing
		// a million files.
		if !counted && isFlood(tiny, count) {
			if hasTooManyMembers(data, decompress) {
				return errTooMany
			}
			counted = true
		}
		m := member{
			name: h.Name, kind: h.Typeflag, link: h.Linkname, mode: uint32(h.Mode & 0o7777),
			size: h.Size, body: damageReader{r}, header: h,
		}
		if err := visit(m); err != nil {
			return err
		}
	}
}

// isFlood reports whether there are many members, and nearly all are tiny. The test is strict because counting means
// decompressing twice, and an ordinary large archive also has thousands of directories and empty files.
func isFlood(tiny, members int) bool { return tiny >= 1000 && tiny*10 > members*9 }

// hasTooManyMembers reports whether the tar has more than maxMembers.
// It skims the headers, several times faster than archive/tar reads them.
func hasTooManyMembers(data *io.SectionReader, decompress decompressor) bool {
	stream, err := openTar(data, decompress)
	if err != nil {
		return false
	}
	defer stream.Close()
	r := bufio.NewReaderSize(stream, 64<<10)
	for count := 0; count <= maxMembers; {
		header, err := r.Peek(blockSize)
		if err != nil {
			return false
		}
		size, err := octal(header[124:136])
		if err != nil {
			return false
		}
		if bytes.IndexByte([]byte("xgLK"), header[156]) < 0 { // these only extend the next header
			count++
		}
		if _, err := r.Discard(int(size+2*blockSize-1) / blockSize * blockSize); err != nil {
			return false
		}
	}
	return true
}
