package s3

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"example.com/cfn-bootstrap/internal/retry"
	"example.com/cfn-bootstrap/internal/text/awsname"
)

// Error is an HTTP reply other than success, with what S3 adds to one.
type Error struct {
	Status  int    `xml:"-"`
	Code    string `xml:"Code"`
	Message string `xml:"Message"`
	// Region is where the bucket is, if the reply says.
	Region string `xml:"Region"`
}

// ReadError reads a reply's error. Of the body it keeps only the fields that can't echo a signature.
func ReadError(resp *http.Response) *Error {
	e := &Error{Status: resp.StatusCode}
	body, _ := io.ReadAll(io.LimitReader(resp.Body, 16<<10)) // the status is enough
	_ = xml.Unmarshal(body, e)
	e.Region = cmp.Or(resp.Header.Get("X-Amz-Bucket-Region"), e.Region)
	if !awsname.IsRegion(e.Region) {
		e.Region = ""
	}
	return e
}

// StatusOf returns the HTTP status of the [Error] in err, or 0 if there is none.
func StatusOf(err error) int {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Status
	}
	return 0
}

func (e *Error) Error() string {
	text := strings.TrimSpace(fmt.Sprintf("HTTP %d %s", e.Status, cmp.Or(e.Code, http.StatusText(e.Status))))
	if e.Message != "" {
		text += ": " + e.Message
	}
	if e.Code == "RequestTimeTooSkewed" {
		text += " (this host's clock is wrong; set it, with chrony for one)"
	}
	return text
}

// Temporary reports whether another try may succeed.
func (e *Error) Temporary() bool {
	switch e.Status {
	case http.StatusNotFound, http.StatusRequestTimeout, http.StatusTooManyRequests:
		return true
	}
	return e.Status >= 500 || e.Code == "RequestTimeout"
}

// Retry returns a temporary error, marked for package retry.
func (e *Error) Retry() error {
	if e.Status == http.StatusServiceUnavailable {
		return retry.Forever(e)
	}
	return retry.Again(e)
}

// Expired reports whether a presigned URL's time is up. Only the message tells that from a URL that lacks a part.
func (e *Error) Expired() bool {
	return e.Status == http.StatusForbidden && strings.HasPrefix(e.Message, "Request has expired")
}

// Moved returns the region to try next, if the error says that the bucket isn't in the one that was tried.
func (e *Error) Moved(tried string) (string, bool) {
	wrongPlace := e.Status/100 == 3 || e.Status == http.StatusBadRequest
	return e.Region, wrongPlace && e.Region != "" && e.Region != tried
}
