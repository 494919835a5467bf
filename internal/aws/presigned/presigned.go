// Package presigned answers CloudFormation through the presigned S3 URLs of wait handles and custom resources.
package presigned

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"sort"
	"strings"
	"time"

	"example.com/cfn-bootstrap/internal/aws/s3"
	"example.com/cfn-bootstrap/internal/retry"
	"example.com/cfn-bootstrap/internal/transport"
)

// MaxBody is the largest answer that CloudFormation accepts, in bytes.
const MaxBody = 4096

var (
	// ErrRefused means that S3 refused the answer, and that retrying won't help.
	ErrRefused = errors.New("the URL was refused")
	// ErrExpired accompanies ErrRefused if the URL has expired, which means that nobody is waiting for an answer.
	ErrExpired = errors.New("it has expired")
)

// Put sends body to a presigned URL, retrying temporary failures. It sends the URL exactly as given, and no
// Content-Type, because the signature covers both.
func Put(ctx context.Context, rt http.RoundTripper, log retry.Logger, address string, body []byte) error {
	target, err := parseVerbatim(address)
	if err != nil {
		return err
	}
	policy := retry.Policy{Tries: 6, First: 500 * time.Millisecond, Notify: retry.Log(log, "PUT to "+target.Host)}
	return policy.Do(ctx, func() error {
		req := &http.Request{Method: http.MethodPut, URL: target, Header: http.Header{}}
		req.ContentLength = int64(len(body))
		req.Body = io.NopCloser(bytes.NewReader(body))
		resp, err := rt.RoundTrip(req.WithContext(ctx))
		if err != nil {
			return retry.Again(transport.Explain(err))
		}
		defer resp.Body.Close()
		if resp.StatusCode/100 == 2 {
			return nil
		}
		refusal := s3.ReadError(resp)
		if refusal.Temporary() {
			return refusal.Retry()
		}
		if refusal.Expired() {
			return fmt.Errorf("%w, as %w: %w", ErrRefused, ErrExpired, refusal)
		}
		return fmt.Errorf("%w: %w", ErrRefused, refusal)
	})
}

func parseVerbatim(address string) (*url.URL, error) {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || strings.Contains(address, " ") {
		return nil, errors.New("the presigned URL is not a valid URL")
	}
	if u.RawPath != "" && u.RawPath != u.EscapedPath() {
		u.Opaque = u.RawPath // net/url would escape the path differently
	}
	return u, nil
}

// Fit returns encode(reason), shortening reason as needed to keep the result within [MaxBody]. If the result is too
// long even with an empty reason, Fit returns that result and false.
func Fit(reason string, encode func(reason string) []byte) ([]byte, bool) {
	if body := encode(reason); len(body) <= MaxBody {
		return body, true
	}
	cut := func(n int) []byte {
		if n == 0 {
			return encode("")
		}
		return encode(strings.ToValidUTF8(reason[:n], "") + "...")
	}
	tooLong := sort.Search(min(len(reason), MaxBody), func(n int) bool { return len(cut(n)) > MaxBody })
	body := cut(max(tooLong-1, 0))
	return body, len(body) <= MaxBody
}
