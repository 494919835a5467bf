package fetch

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"example.com/cfn-bootstrap/internal/logging/progress"
)

// unknownSize stands for the size of an object whose reply has no Content-Length. No offset is beyond it.
const unknownSize = progress.UnknownSize

// version identifies one version of an object, so that a download never mixes parts of two.
type version struct {
	etag, modified string
	encoding       string
	size           int64
	// resumable is true if ranges of this version can be requested, and the replies checked to be of this version.
	resumable bool
}

// versionOf returns the object's version, from a reply that has the whole object.
func versionOf(resp *http.Response) version {
	h := resp.Header
	v := version{
		etag: h.Get("ETag"), modified: h.Get("Last-Modified"), encoding: h.Get("Content-Encoding"),
		size: sizeOf(resp),
	}
	v.resumable = hasStrongValidator(h) && !strings.EqualFold(h.Get("Accept-Ranges"), "none")
	return v
}

func sizeOf(resp *http.Response) int64 {
	if resp.ContentLength < 0 {
		return unknownSize
	}
	return resp.ContentLength
}

// hasStrongValidator reports whether any change to the content would change these headers (RFC 9110, 8.8).
func hasStrongValidator(h http.Header) bool {
	if etag := h.Get("ETag"); etag != "" {
		return !strings.HasPrefix(etag, "W/")
	}
	// The time is in whole seconds, and within its own second the content may change again.
	modified, modifiedErr := http.ParseTime(h.Get("Last-Modified"))
	now, nowErr := http.ParseTime(h.Get("Date"))
	return modifiedErr == nil && nowErr == nil && now.After(modified)
}

// ask returns the headers that request a span of this version.
// If the object has changed, the server sends the whole new version instead.
func (v version) ask(s span) http.Header {
	bytes := fmt.Sprintf("bytes=%d-", s.start)
	if s.end != unknownSize {
		bytes += fmt.Sprint(s.end - 1)
	}
	return http.Header{"Range": {bytes}, "If-Range": {cmp.Or(v.etag, v.modified)}}
}

// confirm returns an error unless a reply's headers name this version. Not every server heeds If-Range.
func (v version) confirm(h http.Header) error {
	want, got := v.etag, h.Get("ETag")
	if want == "" {
		want, got = v.modified, h.Get("Last-Modified")
	}
	switch {
	case got == "":
		return errors.New("the server did not say which version a part is of")
	case got != want, h.Get("Content-Encoding") != v.encoding:
		return errChanged
	}
	return nil
}
