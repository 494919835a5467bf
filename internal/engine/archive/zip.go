package archive

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/klauspost/compress/flate"
	"golang.org/x/text/encoding/charmap"
)

func walkZip(data *io.SectionReader, visit func(member) error) error {
	if statedZip64Members(data) > maxMembers {
		return errTooMany
	}
	r, err := zip.NewReader(data, data.Size())
	if err != nil {
		return errNotArchive
	}
	if len(r.File) > maxMembers {
		return errTooMany
	}
	inflater := flate.NewReader(nil)
	r.RegisterDecompressor(zip.Deflate, func(r io.Reader) io.ReadCloser {
		_ = inflater.(flate.Resetter).Reset(r, nil) // members are read one at a time
		return inflater
	})
	r.RegisterDecompressor(12, func(r io.Reader) io.ReadCloser {
		plain, _ := unbzip2(r)
		return plain
	})
	for _, f := range r.File {
		if err := visitZipMember(f, visit); err != nil {
			return err
		}
	}
	return nil
}

// statedZip64Members returns the member count from a zip64's end record, or 0 if there is none. archive/zip would load
// every member before giving a count.
func statedZip64Members(data *io.SectionReader) uint64 {
	end := make([]byte, min(data.Size(), 66<<10))
	_, _ = data.ReadAt(end, data.Size()-int64(len(end))) // archive/zip reports what can't be read
	const locatorSize, countOffset = 20, 32
	locator := bytes.LastIndex(end, []byte("PK\x05\x06")) - locatorSize
	if locator < 0 || !bytes.HasPrefix(end[locator:], []byte("PK\x06\x07")) {
		return 0
	}
	record := bytes.LastIndex(end[:locator], []byte("PK\x06\x06"))
	if record < 0 || record+countOffset+8 > locator {
		return 0
	}
	return binary.LittleEndian.Uint64(end[record+countOffset:])
}

func visitZipMember(f *zip.File, visit func(member) error) error {
	unixMode := f.ExternalAttrs >> 16
	m := member{name: zipName(f.Name), kind: tar.TypeReg, size: int64(f.UncompressedSize64), mode: unixMode & 0o7777}
	if m.mode == 0 {
		m.defaultMode = true
		m.mode = 0o644
	}
	if strings.HasSuffix(filepath.ToSlash(f.Name), "/") {
		m.kind = tar.TypeDir
		if m.defaultMode {
			m.mode = 0o755
		}
		return visit(m)
	}
	if f.Flags&1 != 0 {
		return fmt.Errorf("member %q is encrypted", m.name)
	}
	body, err := f.Open()
	if errors.Is(err, zip.ErrAlgorithm) {
		return fmt.Errorf("member %q uses compression method %d; only stored, deflate and bzip2 are supported",
			m.name, f.Method)
	} else if err != nil {
		return damagedError{err}
	}
	defer body.Close()
	m.body = damageReader{body}
	const typeMask, symlink = 0o170000, 0o120000
	if unixMode&typeMask == symlink {
		target, err := io.ReadAll(io.LimitReader(m.body, 8<<10))
		if err != nil {
			return err
		}
		m.kind = tar.TypeSymlink
		m.link = string(target)
	}
	return visit(m)
}

// zipName reads a name that isn't UTF-8 as code page 437, the format's default.
func zipName(name string) string {
	if utf8.ValidString(name) {
		return name
	}
	decoded, _ := charmap.CodePage437.NewDecoder().String(name) // every byte is a character
	return decoded
}
