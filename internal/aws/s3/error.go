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

// Error is an unsuccessful HTTP reply, with the details that S3 gives in its body.
type Error struct {
	Status  int    `xml:"-"`
	Code    string `xml:"Code"`
	Message string `xml:"Message"`
	// Region is where the bucket is, if the reply says.
	Region string `xml:"Region"`
}

// ReadError returns the error in an unsuccessful reply. It keeps only those fields of the body that can't echo a
// signature.
func ReadError(resp *http.Response) *Error {
	e := &Error{Status: resp.StatusCode}
	body, _ := io.ReadAll(io.LimitReader(resp.Body, 16<<10)) // without a body, the status is enough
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
		text += " (this host's clock is wrong; set it, for example with chrony)"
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

// Retry returns e marked for package retry: without limit for a 503, and otherwise for a limited number of tries.
func (e *Error) Retry() error {
	if e.Status == http.StatusServiceUnavailable {
		return retry.Forever(e)
	}
	return retry.Again(e)
}

// Expired reports whether a presigned URL has expired. It checks the message, because a truncated URL gets the same
// status and code.
func (e *Error) Expired() bool {
	return e.Status == http.StatusForbidden && strings.HasPrefix(e.Message, "Request has expired")
}

// Moved reports whether the error says that the bucket is not in the region tried, and returns the bucket's region.
func (e *Error) Moved(tried string) (string, bool) {
	wrongPlace := e.Status/100 == 3 || e.Status == http.StatusBadRequest
	return e.Region, wrongPlace && e.Region != "" && e.Region != tried
}
