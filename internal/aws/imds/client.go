// Package imds reads this instance's identity, role credentials and tags from the EC2 instance metadata service (IMDS).
package imds

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdkimds "github.com/aws/aws-sdk-go-v2/feature/ec2/imds"
	"github.com/sirupsen/logrus"

	"example.com/cfn-bootstrap/internal/retry"
	"example.com/cfn-bootstrap/internal/transport"
)

// EndpointVariable is the environment variable that overrides the address of IMDS.
const EndpointVariable = "AWS_EC2_METADATA_SERVICE_ENDPOINT"

const (
	tries          = 10
	requestTimeout = 2 * time.Second
	offEC2Timeout  = 1500 * time.Millisecond
	// After the client gives up, requests fail at once for downTime, so that a run sits through the retries only once.
	downTime = 10 * time.Second
	maxReply = 64 << 10
)

var (
	// ErrNotEC2 means that IMDS didn't answer, and that nothing else suggests an EC2 instance.
	ErrNotEC2 = errors.New("this is not an EC2 instance")

	errNotFound = errors.New("not found")
)

// Client is a caching IMDS client. It makes no request until a method needs one. It is safe for concurrent use.
type Client struct {
	log   logrus.FieldLogger
	http  *http.Client
	onEC2 func() bool

	mu        sync.Mutex
	sdk       *sdkimds.Client
	endpoints []string
	downUntil time.Time
	down      error
	identity  *Identity
	roles     map[string]cachedRole
}

// New returns a client for IMDS's usual addresses, or the one in the environment.
func New(log logrus.FieldLogger) *Client {
	if endpoint := os.Getenv(EndpointVariable); endpoint != "" {
		return NewAt(log, func() bool { return true }, endpoint)
	}
	c := NewAt(log, isInstance, "http://169.254.169.254", "http://[fd00:ec2::254]")
	if strings.EqualFold(os.Getenv(EndpointVariable+"_MODE"), "IPv6") {
		c.nextEndpoint()
	}
	return c
}

// NewAt returns a client that tries the endpoints in turn. If onEC2 returns false, the client gives up quickly with
// [ErrNotEC2].
func NewAt(log logrus.FieldLogger, onEC2 func() bool, endpoints ...string) *Client {
	c := &Client{
		log: log,
		// A bare http.Transport ignores the proxy variables, which must not apply to IMDS.
		http:      transport.Client(&http.Transport{IdleConnTimeout: 5 * time.Second}),
		onEC2:     onEC2,
		endpoints: endpoints,
		roles:     map[string]cachedRole{},
	}
	c.http.Timeout = requestTimeout
	return c
}

func (c *Client) nextEndpoint() { c.endpoints = append(c.endpoints[1:], c.endpoints[0]) }

// ask calls question, with retries, until IMDS answers or the client gives up. The caller must hold c.mu.
func (c *Client) ask(ctx context.Context, question func(ctx context.Context) error) error {
	if time.Now().Before(c.downUntil) {
		return c.down
	}
	policy := retry.Policy{
		Tries: tries, First: 250 * time.Millisecond, Max: 5 * time.Second,
		Notify: retry.Log(c.log, "instance metadata"),
	}
	limited := ctx
	onEC2 := c.onEC2()
	if !onEC2 {
		var cancel context.CancelFunc
		limited, cancel = context.WithTimeout(ctx, offEC2Timeout)
		defer cancel()
		policy = retry.Policy{Tries: len(c.endpoints), First: time.Millisecond}
	}
	answered := false
	err := policy.Do(limited, func() error {
		err := question(limited)
		_, final := errors.AsType[finalError](err)
		answered = err == nil || final || errors.Is(err, errNotFound)
		if err == nil || final {
			return err
		}
		return retry.Again(err)
	})
	if answered || ctx.Err() != nil {
		return err
	}
	c.down = fmt.Errorf("cannot read the instance metadata service: %w", err)
	c.downUntil = time.Now().Add(downTime)
	if !onEC2 {
		c.down = ErrNotEC2
	}
	return c.down
}

// finalError is an answer that asking again would not change.
type finalError struct{ error }

func (e finalError) Unwrap() error { return e.error }

// get makes one request for a path below /latest, without retrying.
func (c *Client) get(ctx context.Context, path string) ([]byte, error) {
	if c.sdk == nil {
		c.sdk = sdkimds.New(sdkimds.Options{
			Endpoint: c.endpoints[0], HTTPClient: c.http, Retryer: aws.NopRetryer{},
			ClientEnableState: sdkimds.ClientEnabled, DisableDefaultTimeout: true,
		})
	}
	body, err := c.open(ctx, path)
	if err == nil {
		defer body.Close()
		return io.ReadAll(io.LimitReader(body, maxReply))
	}
	status := 0
	if reply, ok := errors.AsType[statusError](err); ok {
		status = reply.HTTPStatusCode()
	}
	if status == http.StatusNotFound {
		return nil, fmt.Errorf("%s: %w", path, errNotFound)
	}
	c.sdk = nil // use a new SDK client next time: after one failed token request, this one stays on IMDSv1
	switch status {
	case 0:
		c.nextEndpoint()
		return nil, innermost(err)
	case http.StatusForbidden:
		return nil, finalError{errors.New("the instance metadata service is turned off for this instance (HTTP 403)")}
	case http.StatusUnauthorized:
		return nil, errors.New("HTTP 401, as no IMDSv2 token arrived " +
			"(in a container, the instance's hop limit must be 2 or more)")
	}
	return nil, fmt.Errorf("HTTP %d", status)
}

type statusError interface {
	error
	HTTPStatusCode() int
}

func (c *Client) open(ctx context.Context, path string) (io.ReadCloser, error) {
	if rest, ok := strings.CutPrefix(path, "dynamic/"); ok {
		out, err := c.sdk.GetDynamicData(ctx, &sdkimds.GetDynamicDataInput{Path: rest})
		if err != nil {
			return nil, err
		}
		return out.Content, nil
	}
	out, err := c.sdk.GetMetadata(ctx, &sdkimds.GetMetadataInput{Path: strings.TrimPrefix(path, "meta-data/")})
	if err != nil {
		return nil, err
	}
	return out.Content, nil
}

// innermost strips the SDK's wrapping from err, down to the network error that names the address.
func innermost(err error) error {
	for inner := err; inner != nil; inner = errors.Unwrap(inner) {
		if _, ok := inner.(interface{ Timeout() bool }); ok {
			return inner
		}
	}
	return err
}
