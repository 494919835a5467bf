// Package sdkcall adapts the AWS SDK's service clients to our retry policy and error messages.
package sdkcall

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"example.com/cfn-bootstrap/internal/retry"
	"example.com/cfn-bootstrap/internal/transport"
)

// ErrGarbled means that a reply could not be decoded. It replaces the decoder's error, which may quote the reply.
var ErrGarbled = errors.New("the reply is not the service's; is a proxy in the way?")

// Endpoint returns the URL in an environment variable. If that is unset, it returns nil, so that the SDK uses the
// region's endpoint.
func Endpoint(variable string) *string {
	if endpoint := os.Getenv(variable); endpoint != "" {
		return &endpoint
	}
	return nil
}

// Error is an error that a service sent.
type Error struct{ Code, Message string }

func (e *Error) Error() string { return strings.TrimSuffix(e.Code+": "+e.Message, ": ") }

// Code returns the code of the [Error] in err, or "" if there is none.
func Code(err error) string {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Code
	}
	return ""
}

// IsFinal reports whether an error from [Classify] is a service's error that retrying would not change.
func IsFinal(classified error) bool {
	_, unmarked := classified.(*Error) //nolint:errorlint // errors.As would see through a retry mark
	return unmarked
}

// IsStaleCredentials reports whether err means that the credentials are expired or unrecognised, so that fresh ones may
// work.
func IsStaleCredentials(err error) bool {
	code := Code(err)
	return strings.HasPrefix(code, "ExpiredToken") ||
		code == "InvalidClientTokenId" || code == "UnrecognizedClientException"
}

// Classify rewords an SDK error, and marks it for package retry if it is worth another try.
func Classify(err error) error {
	if unsent, ok := errors.AsType[*url.Error](err); ok {
		return retry.Again(transport.Explain(unsent))
	}
	reply, replied := errors.AsType[*smithyhttp.ResponseError](err)
	if errors.Is(err, ErrGarbled) || replied && reply.HTTPStatusCode()/100 == 2 {
		return retry.Again(ErrGarbled)
	}
	if !replied {
		return err
	}
	status := reply.HTTPStatusCode()
	err = fmt.Errorf("HTTP %d: %s", status, http.StatusText(status))
	if api, ok := errors.AsType[smithy.APIError](reply); ok && api.ErrorCode() != "UnknownError" {
		// Keep only the first line: a signature error goes on to quote the signed request, with its session token.
		message, _, _ := strings.Cut(api.ErrorMessage(), "\n")
		err = &Error{api.ErrorCode(), message}
	}
	switch code := Code(err); {
	case strings.HasPrefix(code, "Throttling"),
		status == http.StatusServiceUnavailable, status == http.StatusTooManyRequests:
		return retry.Forever(err)
	case code == "", status >= http.StatusInternalServerError, IsStaleCredentials(err):
		return retry.Again(err)
	}
	return err
}
