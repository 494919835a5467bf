package fetch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"

	"example.com/cfn-bootstrap/internal/logging/progress"
)

// reply is a response with content, which holds one of the client's connections until it is closed.
type reply struct {
	*http.Response
	// location is where the redirects led.
	location *url.URL
	// unread is the span of the object that the body has yet to deliver.
	unread      span
	connections chan struct{}
}

// openReply makes a request. The caller must have put a token into d.connections.
// The token is released on an error, or when the reply is closed.
func (d *download) openReply(ctx context.Context, u *url.URL, header http.Header) (r *reply, _ error) {
	defer func() {
		if r == nil {
			<-d.connections()
		}
	}()
	resp, location, err := d.open(ctx, u, header) //nolint:bodyclose // close does
	if err != nil {
		return nil, err
	}
	return &reply{Response: resp, location: location, unread: span{0, sizeOf(resp)}, connections: d.connections()}, nil
}

func (r *reply) close() {
	_ = r.Body.Close()
	<-r.connections
}

func (r *reply) offersRanges() bool {
	return r.StatusCode == http.StatusPartialContent || strings.EqualFold(r.Header.Get("Accept-Ranges"), "bytes")
}

// expect checks that the reply is a range of version v that begins at start, and returns the object's size.
func (r *reply) expect(v version, start int64) (size int64, err error) {
	if err := v.confirm(r.Header); err != nil {
		return 0, err
	}
	if r.StatusCode != http.StatusPartialContent {
		return 0, errors.New("the server ignored the request for a range")
	}
	var first, last int64
	contentRange := r.Header.Get("Content-Range")
	if strings.HasSuffix(contentRange, "/*") && v.size != unknownSize { // the server need not say the size again
		contentRange = strings.TrimSuffix(contentRange, "*") + fmt.Sprint(v.size)
	}
	_, err = fmt.Sscanf(contentRange, "bytes %d-%d/%d", &first, &last, &size)
	switch {
	case err == nil && v.size != unknownSize && size != v.size:
		return 0, errChanged
	case err != nil, first != start, last < first, last >= size,
		r.ContentLength >= 0 && r.ContentLength != last+1-first:
		return 0, fmt.Errorf("asked for the bytes from %d, the server sent the range %q", start, contentRange)
	}
	r.unread = span{first, last + 1}
	return size, nil
}

// copyTo writes a part at its offset in file, and returns what is still missing of the part.
// It skips any bytes that the body has before the part.
func (r *reply) copyTo(file *os.File, part span, shown *progress.Download) (missing span, err error) {
	w := &partWriter{file: file, offset: r.unread.start, from: part.start, shown: shown}
	_, err = io.CopyN(w, r.Body, min(part.end, r.unread.end)-r.unread.start)
	r.unread.start = w.offset
	switch {
	case errors.Is(err, io.EOF) && r.unread.end == unknownSize:
		r.unread.end, err = w.offset, nil // that was all
	case err == nil && w.offset < part.end:
		err = io.EOF // the server's range is shorter than the one asked for
	}
	return span{max(part.start, w.offset), part.end}, explain(err)
}

// partWriter writes sequentially to a file, starting at offset. It discards the bytes that lie before from.
type partWriter struct {
	file         *os.File
	offset, from int64
	shown        *progress.Download
}

func (w *partWriter) Write(p []byte) (int, error) {
	skip := min(max(w.from-w.offset, 0), int64(len(p)))
	n, err := w.file.WriteAt(p[skip:], w.offset+skip)
	w.offset += skip + int64(n)
	w.shown.Add(n)
	return int(skip) + n, err
}
