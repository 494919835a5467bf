package fetch

import (
	"bytes"
	"compress/zlib"
	"context"
	"crypto/fips140"
	"crypto/md5" //nolint:gosec // S3's ETag is an MD5, and guards only against accidents
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"

	"github.com/klauspost/compress/gzip"

	"example.com/cfn-bootstrap/internal/retry"
)

// checks holds the digests that a download must match, and the hashes that compute them.
//
// Parts arrive in any order, so the hashes read from the file, advancing as its gaps close.
type checks struct {
	etag        []byte // S3's MD5 of the bytes that are sent, if any
	pin         string // the URL's SHA-256 of the content, if any
	md5, sha256 hash.Hash
	// rawHashes lists the hashes that cover the bytes as sent, before any decoding. hashed counts the bytes fed to
	// them.
	rawHashes []io.Writer
	hashed    int64
}

func (d *download) newChecks(resp *http.Response) *checks {
	c := &checks{sha256: sha256.New()}
	if etag, ok := d.md5ETag(resp); ok {
		c.etag, c.md5 = etag, md5.New() //nolint:gosec // as above
		c.rawHashes = append(c.rawHashes, c.md5)
	}
	if pin, ok := strings.CutPrefix(d.url.Fragment, "sha256="); ok {
		c.pin = pin
	}
	if c.pin != "" && decoder(resp.Header.Get("Content-Encoding")) == nil {
		c.rawHashes = append(c.rawHashes, c.sha256)
	}
	return c
}

// md5ETag returns the reply's ETag if S3 sent it and it is the content's MD5.
func (d *download) md5ETag(resp *http.Response) ([]byte, bool) {
	_, fromS3 := d.endpoints.Parse(resp.Request.URL)
	encrypted := strings.HasPrefix(resp.Header.Get("X-Amz-Server-Side-Encryption"), "aws:") ||
		resp.Header.Get("X-Amz-Server-Side-Encryption-Customer-Algorithm") != ""
	sum, err := hex.DecodeString(strings.Trim(resp.Header.Get("ETag"), `"`))
	return sum, fromS3 && !encrypted && err == nil && len(sum) == md5.Size && !fips140.Enabled()
}

// follow hashes in the background, up to each offset that is sent on the channel, until stop is called.
func (d *download) follow(ctx context.Context) (_ chan<- int64, stop func()) {
	offsets := make(chan int64)
	var following sync.WaitGroup
	following.Go(func() {
		for offset := range offsets {
			_ = d.hashUpTo(ctx, offset) // verify will meet the same error
		}
	})
	return offsets, func() {
		close(offsets)
		following.Wait()
	}
}

func (d *download) hashUpTo(ctx context.Context, offset int64) error {
	c := d.partial.checks
	if len(c.rawHashes) == 0 {
		return nil
	}
	n, err := io.Copy(io.MultiWriter(c.rawHashes...), d.stored(ctx, span{c.hashed, offset}))
	c.hashed += n
	return err
}

// verify checks a complete download against S3's ETag and the URL's #sha256=, where it has them.
// It returns the file, with any Content-Encoding decoded.
func (d *download) verify(ctx context.Context) (*os.File, error) {
	p, c := d.partial, d.partial.checks
	defer d.discard()
	if err := d.hashUpTo(ctx, p.size); err != nil {
		return nil, explain(err)
	}
	if c.etag != nil && !bytes.Equal(c.etag, c.md5.Sum(nil)) {
		d.restart()
		return nil, retry.Again(errors.New("the content does not match S3's ETag"))
	}
	if err := d.decode(ctx); err != nil {
		return nil, err
	}
	if got := hex.EncodeToString(c.sha256.Sum(nil)); c.pin != "" && !strings.EqualFold(got, c.pin) {
		return nil, fmt.Errorf("%w: its sha256 is %s, but the URL asks for %s", ErrChecksum, got, c.pin)
	}
	d.partial = nil // the file is the caller's now
	return p.file, nil
}

// decode undoes a Content-Encoding, into a new file. We ask for no encoding, but S3 and others serve one if the object
// was stored with it. Decoding must wait for the whole download, since ranges refer to the encoded bytes.
func (d *download) decode(ctx context.Context) error {
	p := d.partial
	newReader := decoder(p.encoding)
	if newReader == nil {
		return nil
	}
	content, err := newReader(d.stored(ctx, span{0, p.size}))
	if err != nil {
		return explain(err)
	}
	decoded, err := d.newFile()
	if err != nil {
		return err
	}
	defer p.file.Close()
	p.file = decoded
	out := []io.Writer{io.NewOffsetWriter(decoded, 0)}
	if p.checks.pin != "" {
		out = append(out, p.checks.sha256)
	}
	_, err = io.Copy(io.MultiWriter(out...), content)
	return explain(err)
}

// decoder returns a function that decodes a Content-Encoding, or nil if the content is to be used as it is.
func decoder(encoding string) func(io.Reader) (io.Reader, error) {
	switch strings.ToLower(encoding) {
	case "gzip", "x-gzip":
		return func(r io.Reader) (io.Reader, error) { return gzip.NewReader(r) }
	case "deflate":
		return func(r io.Reader) (io.Reader, error) { return zlib.NewReader(r) }
	}
	return nil
}

// stored returns a reader of a span of the downloaded file. Reading a large file is slow, so the reader stops when ctx
// ends, and tells the progress monitor that the run is alive.
func (d *download) stored(ctx context.Context, s span) io.Reader {
	section := io.NewSectionReader(d.partial.file, s.start, s.end-s.start)
	return readerFunc(func(p []byte) (int, error) {
		if ctx.Err() != nil {
			return 0, context.Cause(ctx)
		}
		d.Progress.Alive()
		return section.Read(p)
	})
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }
