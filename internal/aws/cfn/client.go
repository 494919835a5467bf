// Package cfn talks to CloudFormation as an instance does: by its identity, unless it is given credentials.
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

// EndpointVariable names the endpoint to use when Options.URL is empty.
const EndpointVariable = "AWS_ENDPOINT_URL_CLOUDFORMATION"

// Options say which stack to talk about, where, and as whom. Only Stack is required.
type Options struct {
	Stack, Region, URL string
	// The first of these that is set signs; with none, the instance's identity does.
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

// New checks the options, and talks to nothing yet.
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

// SignWith has the client sign as the signer, in the signer's region.
func (c *Client) SignWith(signer Signer) { c.caller = c.newCaller(signer) }

// Region returns the stack's region, as far as it is known yet.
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
	// Metadata is nil if there is none. MetadataJSON is the text that it was read from.
	Metadata     *document.Node
	MetadataJSON []byte
}

// Describe returns a resource of the stack.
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

// UnneededError is CloudFormation's refusal of a signal that does no harm:
// nobody is waiting for one, or this one has already arrived.
type UnneededError struct{ Message string }

func (e *UnneededError) Error() string { return e.Message }

// IsNoSuchResource reports whether err says that the stack has no resource with the logical id that was asked for.
func IsNoSuchResource(err error) bool {
	r, ok := errors.AsType[*refusal](err)
	return ok && r.lacksResource()
}

// Signal tells a resource of the stack that the sender, known as uniqueID, succeeded or failed.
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

// Prepare decides who signs, which a call would otherwise do. Meanwhile the trusted authorities are read.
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

// sizeLimiter keeps an endless reply from filling memory. It leaves room for escaped Metadata of the largest size.
type sizeLimiter struct{ http.RoundTripper }

func (l sizeLimiter) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := l.RoundTripper.RoundTrip(req)
	if err == nil {
		resp.Body = http.MaxBytesReader(nil, resp.Body, 2*document.MaxSize)
	}
	return resp, err
}
