// Package cfn is the helpers' CloudFormation client: it reads a resource's Metadata and sends signals. It authenticates
// with the instance's identity document, unless it is given credentials. Start with [New].
package cfn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/sirupsen/logrus"

	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/internal/aws/imds"
	"example.com/cfn-bootstrap/internal/retry"
	"example.com/cfn-bootstrap/internal/text/awsname"
	"example.com/cfn-bootstrap/internal/text/weburl"
	"example.com/cfn-bootstrap/internal/transport"
)

// EndpointVariable is the environment variable that gives the endpoint when Options.URL is empty.
const EndpointVariable = "AWS_ENDPOINT_URL_CLOUDFORMATION"

// Options select the stack, the endpoint and the credentials. Only Stack is required.
type Options struct {
	Stack, Region, URL string
	// Requests are signed with the first of these that is set. If none is, the instance's identity is used.
	CredentialFile, Role, AccessKey, SecretKey string
}

// Client calls CloudFormation about one stack. It is not safe for concurrent use.
type Client struct {
	options   Options
	transport http.RoundTripper
	instance  *imds.Client
	log       logrus.FieldLogger

	caller *caller // set by New, or else by Prepare
}

// New validates the options and returns a client. It reads the credential file, if there is one, but makes no request.
func New(o Options, rt http.RoundTripper, imds *imds.Client, log logrus.FieldLogger) (*Client, error) {
	o.URL = cmp.Or(o.URL, os.Getenv(EndpointVariable))
	endpoint, err := url.Parse(o.URL)
	if o.URL != "" && (err != nil || !weburl.IsHTTP(endpoint)) {
		return nil, errors.New("the CloudFormation URL must look like https://cloudformation.us-east-1.amazonaws.com")
	}
	if strings.Trim(strings.ToLower(o.Region), "abcdefghijklmnopqrstuvwxyz0123456789-") != "" {
		return nil, fmt.Errorf("%q is not a region's name", o.Region)
	}
	stack, _ := arn.Parse(o.Stack) // a plain name has no region
	o.Region = strings.ToLower(cmp.Or(o.Region, stack.Region, awsname.RegionOfHost(endpoint.Hostname())))
	c := &Client{options: o, transport: rt, instance: imds, log: log}
	return c, c.useGivenCredentials()
}

// SignWith makes the client sign with signer, and call CloudFormation in the signer's region.
func (c *Client) SignWith(signer Signer) { c.caller = c.newCaller(signer) }

// Region returns the stack's region. Before [Client.Prepare] or the first call, it may be empty.
func (c *Client) Region() string {
	if c.caller != nil {
		return c.caller.region
	}
	return c.options.Region
}

// Resource is what CloudFormation says about one resource.
type Resource struct {
	StackID, PhysicalID, Status string
	LastUpdated                 time.Time
	// Metadata is nil if the resource has none. MetadataJSON is the text that it was parsed from.
	Metadata     *document.Node
	MetadataJSON []byte
}

// Describe returns the stack's resource with the given logical id.
func (c *Client) Describe(ctx context.Context, id string) (Resource, error) {
	var detail *types.StackResourceDetail
	err := c.call(ctx, "DescribeStackResource", func(api *cloudformation.Client) error {
		out, err := api.DescribeStackResource(ctx, &cloudformation.DescribeStackResourceInput{
			StackName: &c.options.Stack, LogicalResourceId: &id,
		})
		if err != nil {
			return err
		}
		detail = out.StackResourceDetail
		if detail == nil {
			return errGarbled
		}
		return nil
	})
	if err != nil {
		return Resource{}, fmt.Errorf("cannot read %s: %w", c.describeID(id), err)
	}
	r := Resource{
		StackID: aws.ToString(detail.StackId), PhysicalID: aws.ToString(detail.PhysicalResourceId),
		Status: string(detail.ResourceStatus), LastUpdated: aws.ToTime(detail.LastUpdatedTimestamp).UTC(),
	}
	if text := aws.ToString(detail.Metadata); text != "" {
		r.MetadataJSON = []byte(text)
		r.Metadata, err = document.ParseJSON("", r.MetadataJSON)
		if err != nil {
			return r, fmt.Errorf("the Metadata of %s: %w", id, err)
		}
	}
	return r, nil
}

func (c *Client) describeID(id string) string {
	return fmt.Sprintf("resource %s of stack %s", id, awsname.StackName(c.options.Stack))
}

// UnneededError means that CloudFormation refused a signal for a harmless reason: the resource is not waiting for
// signals, or it already has this one.
type UnneededError struct{ Message string }

func (e *UnneededError) Error() string { return e.Message }

// IsNoSuchResource reports whether err means that the stack has no resource with the requested logical id.
func IsNoSuchResource(err error) bool {
	r, ok := errors.AsType[*refusal](err)
	return ok && r.lacksResource()
}

// Signal sends a success or failure signal to the resource with the logical id id. uniqueID identifies the sender. The
// error is an [*UnneededError] if CloudFormation had no use for the signal.
func (c *Client) Signal(ctx context.Context, id, uniqueID string, success bool) error {
	status := types.ResourceSignalStatusFailure
	if success {
		status = types.ResourceSignalStatusSuccess
	}
	err := c.call(ctx, "SignalResource", func(api *cloudformation.Client) error {
		_, err := api.SignalResource(ctx, &cloudformation.SignalResourceInput{
			StackName: &c.options.Stack, LogicalResourceId: &id, UniqueId: &uniqueID, Status: status,
		})
		return err
	})
	if r, ok := errors.AsType[*refusal](err); ok && r.isUnneededSignal() {
		return &UnneededError{r.message}
	}
	if err != nil {
		return fmt.Errorf("cannot signal %s: %w", c.describeID(id), err)
	}
	return nil
}

// Prepare chooses the credentials, which the first call would otherwise do. It also starts loading the trusted
// certificate authorities in the background.
func (c *Client) Prepare(ctx context.Context) error {
	if t, ok := c.transport.(*transport.Transport); ok && !strings.HasPrefix(c.options.URL, "http:") {
		t.PreloadRoots()
	}
	if c.caller != nil {
		return nil
	}
	var err error
	c.caller, err = c.defaultCaller(ctx)
	return err
}

func (c *Client) call(ctx context.Context, action string, op func(*cloudformation.Client) error) error {
	if err := c.Prepare(ctx); err != nil {
		return err
	}
	err := c.callAs(ctx, c.caller, action, op)
	if r, ok := errors.AsType[*refusal](err); !ok || !c.caller.byIdentity || !r.deniesAccess() {
		return err
	}
	if _, roleErr := c.instance.Role(ctx, ""); roleErr != nil {
		return fmt.Errorf("%w; no other way to sign: %w", err, roleErr)
	}
	c.log.Warnf("CloudFormation refused the instance's identity; trying its role: %v", err)
	roleErr := c.callAs(ctx, c.roleCaller("", c.caller.region), action, op)
	if roleErr != nil {
		return fmt.Errorf("%w; with the instance's role: %w", errors.New(err.Error()), roleErr)
	}
	return nil
}

func (c *Client) callAs(ctx context.Context, as *caller, action string, op func(*cloudformation.Client) error) error {
	c.log.Debugf("%s in %s, signed with %s", action, as.region, as.name)
	policy := retry.Policy{Tries: 6, First: 500 * time.Millisecond, Notify: retry.Log(c.log, action)}
	return policy.Do(ctx, func() error { return c.classify(op(as.api), as) })
}

// sizeLimiter caps a reply's size, so that an endless one can't fill memory. The cap allows for the largest Metadata,
// with its escapes.
type sizeLimiter struct{ http.RoundTripper }

func (l sizeLimiter) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := l.RoundTripper.RoundTrip(req)
	if err == nil {
		resp.Body = http.MaxBytesReader(nil, resp.Body, 2*document.MaxSize)
	}
	return resp, err
}
