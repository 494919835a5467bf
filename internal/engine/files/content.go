package files

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/initconfig/mustache"
	"example.com/cfn-bootstrap/internal/sys/atomicfile"
)

// content is a file's new content: either text in memory, or a download on disk.
type content struct {
	text     string
	download *os.File
	size     int64
}

func inline(text string) content { return content{text: text, size: int64(len(text))} }

func (w *Writer) contentOf(ctx context.Context, f initconfig.File, download *os.File) (content, error) {
	if download == nil {
		text, err := w.expandInline(ctx, f)
		return inline(text), err
	}
	info, err := download.Stat()
	if err != nil {
		return content{}, err
	}
	c := content{download: download, size: info.Size()}
	if f.Context == nil {
		return c, nil
	}
	if c.size > document.MaxSize {
		return c, errors.New("the download is larger than the limit of 16 MiB for a Mustache template")
	}
	template, err := io.ReadAll(c.reader())
	if err != nil {
		return c, err
	}
	expand := func(reference string) (string, error) { return w.expand(ctx, reference) }
	rendered, err := mustache.RenderDownload(string(template), f.Context, expand)
	if err != nil {
		return c, fmt.Errorf("the download is not a valid Mustache template: %w", err)
	}
	return inline(rendered.Text), nil
}

func (c content) reader() io.Reader {
	if c.download != nil {
		return io.NewSectionReader(c.download, 0, c.size)
	}
	return strings.NewReader(c.text)
}

// create makes a file with the content, which has yet to be given its attributes.
func (c content) create(path string, mustCopy, secret bool) (*os.File, error) {
	if c.download != nil {
		return atomicfile.Adopt(c.download, path, mustCopy)
	}
	create := atomicfile.Create
	if secret {
		create = atomicfile.CreatePrivate
	}
	f, err := create(path)
	if err != nil {
		return nil, err
	}
	if _, err := f.WriteString(c.text); err != nil {
		_ = f.Close()
		return nil, err
	}
	return f, nil
}

func (c content) differsFrom(path string, old fs.FileInfo) (bool, error) {
	if old == nil || !old.Mode().IsRegular() || old.Size() != c.size {
		return true, nil
	}
	f, err := atomicfile.OpenSame(path, old)
	if err != nil {
		return true, err
	}
	defer f.Close()
	ours := c.reader()
	size := min(c.size, 64<<10)
	a, b := make([]byte, size), make([]byte, size)
	for left := c.size; left > 0; left -= size {
		n := min(left, size)
		if _, err := io.ReadFull(ours, a[:n]); err != nil {
			return true, err
		}
		if _, err := io.ReadFull(f, b[:n]); err != nil || !bytes.Equal(a[:n], b[:n]) {
			return true, err
		}
	}
	return false, nil
}

const maxDiffSize = 1 << 20

// Diff returns the change of content as a unified diff. It returns "" for a link or for unchanged content, and a short
// explanation if the content is secret, binary, too large or unreadable.
func (p *Plan) Diff() string {
	if !p.Rewrite || p.file.Link {
		return ""
	}
	if p.secret {
		return "The content is not shown, as the old or the new holds a secret.\n"
	}
	oldName := "/dev/null"
	var old []byte
	replacesFile := !p.New && p.old.Mode().IsRegular()
	if p.content.size > maxDiffSize || replacesFile && p.old.Size() > maxDiffSize {
		return "The content is too large to show.\n"
	}
	text, err := io.ReadAll(p.content.reader())
	if err == nil && replacesFile {
		oldName = p.file.Name
		old, err = os.ReadFile(p.file.Name)
	}
	both := string(old) + string(text)
	switch {
	case err != nil:
		return fmt.Sprintf("The content cannot be shown: %v\n", err)
	case !utf8.ValidString(both) || strings.ContainsRune(both, 0):
		return "The content is binary.\n"
	}
	return udiff.Unified(oldName, p.file.Name, string(old), string(text))
}
