package cfn

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"example.com/cfn-bootstrap/internal/retry"
	"example.com/cfn-bootstrap/internal/transport"
)

var errGarbled = errors.New("the reply is not CloudFormation's; is a proxy in the way?")

// refusal is an error response from CloudFormation, with our advice on how to fix it.
type refusal struct{ code, message, advice string }

func (r *refusal) Error() string {
	if r.advice == "" {
		return r.code + ": " + r.message
	}
	return fmt.Sprintf("%s: %s (%s)", r.code, r.message, r.advice)
}

func (r *refusal) deniesAccess() bool {
	return strings.HasPrefix(r.code, "AccessDenied") || strings.Contains(r.message, "not a member of")
}

func (r *refusal) lacksStack() bool {
	return strings.HasPrefix(r.message, "Stack") && strings.Contains(r.message, "does not exist")
}

func (r *refusal) lacksResource() bool {
	return strings.Contains(r.message, "does not exist") && !r.lacksStack()
}

func (r *refusal) isUnneededSignal() bool {
	return strings.Contains(r.message, "state and cannot be signaled") || strings.Contains(r.message, "already exists")
}

// classify rewords an SDK error, and marks it for package retry if it is worth another try.
func (c *Client) classify(err error, as *caller) error {
	if err == nil {
		return nil
	}
	if failed, ok := errors.AsType[credentialsError](err); ok {
		return failed.error
	}
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return errors.New("the Metadata is larger than the limit of 16 MiB")
	}
	if unsent, ok := errors.AsType[*url.Error](err); ok {
		return retry.Again(transport.Explain(unsent))
	}
	reply, ok := errors.AsType[*smithyhttp.ResponseError](err)
	if !ok && !errors.Is(err, errGarbled) {
		return err
	}
	if !ok || reply.HTTPStatusCode()/100 == 2 && !hasCode(err) {
		return retry.Again(errGarbled)
	}

	status := reply.HTTPStatusCode()
	r := &refusal{code: fmt.Sprint("HTTP ", status), message: http.StatusText(status)}
	isSenderFault := false
	if api, ok := errors.AsType[smithy.APIError](err); ok && hasCode(err) {
		// Keep only the first line: a signature error goes on to quote the signed request, with its session token.
		r.code = api.ErrorCode()
		r.message, _, _ = strings.Cut(api.ErrorMessage(), "\n")
		isSenderFault = status < 500 && api.ErrorFault() != smithy.FaultServer
	}
	r.advice = c.advise(r, as, reply.Response.Header)
	switch {
	case r.code == "InvalidAccessKeyId", r.code == "InvalidClientTokenId":
		c.instance.ForgetRoles()
		return retry.Forever(r)
	case strings.HasPrefix(r.code, "Throttling"), r.code == "RequestLimitExceeded",
		status == http.StatusServiceUnavailable, status == http.StatusTooManyRequests:
		return retry.Forever(r)
	case r.code == "ExpiredToken":
		c.instance.ForgetRoles()
		return retry.Again(r)
	case isSenderFault:
		return r
	}
	return retry.Again(r)
}

func hasCode(err error) bool {
	api, ok := errors.AsType[smithy.APIError](err)
	return ok && api.ErrorCode() != "" && api.ErrorCode() != "UnknownError"
}

func (c *Client) advise(r *refusal, as *caller, header http.Header) string {
	const actions = "cloudformation:DescribeStackResource and SignalResource"
	here := c.instance.CachedIdentity().Region
	switch {
	case r.code == "RequestExpired", r.code == "RequestTimeTooSkewed", r.code == "RequestInTheFuture",
		strings.Contains(r.message, "Signature expired"), strings.Contains(r.message, "Signature not yet current"):
		serverTime, err := http.ParseTime(header.Get("Date"))
		skew := time.Since(serverTime).Abs().Round(time.Second)
		if err == nil && skew > time.Minute {
			return fmt.Sprintf("this host's clock is off by %v; set it, for example with chrony", skew)
		}
		return "this host's clock is wrong; set it, for example with chrony"
	case here != "" && here != as.region && (r.code == "ValidationError" || r.deniesAccess()):
		return fmt.Sprintf("asked in %s, but this instance is in %s; pass --region %[2]s", as.region, here)
	case as.byIdentity && r.deniesAccess():
		return "an instance's identity works only for the stack that launched it, " +
			"by its aws:cloudformation:stack-id tag; check --stack, or give the instance a role that allows " + actions
	case r.deniesAccess():
		return "signed with " + as.name + ", which must allow " + actions + " on this stack"
	case r.lacksStack():
		return "asked in " + as.region + "; check --stack, and pass the stack's own --region"
	case r.lacksResource():
		return "--resource takes the logical id, as the template spells it"
	case r.code == "InvalidAccessKeyId", r.code == "InvalidClientTokenId", r.code == "SignatureDoesNotMatch":
		return "signed with " + as.name + " for " + as.region +
			"; new credentials take a while to work, and mistyped ones never will"
	}
	return ""
}
