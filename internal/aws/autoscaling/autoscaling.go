// Package autoscaling calls EC2 Auto Scaling, to answer this instance's lifecycle hooks, set its health, and list a
// group's members.
package autoscaling

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	sdk "github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/sirupsen/logrus"

	"example.com/cfn-bootstrap/internal/aws/imds"
	"example.com/cfn-bootstrap/internal/aws/sdkcall"
	"example.com/cfn-bootstrap/internal/retry"
	"example.com/cfn-bootstrap/internal/transport"
)

// EndpointVariable is the environment variable that overrides the region's endpoint.
const EndpointVariable = "AWS_ENDPOINT_URL_AUTO_SCALING"

// These errors mean that Auto Scaling is not waiting for an answer from this instance.
var (
	ErrNoGroup    = errors.New("this instance is in no Auto Scaling group")
	ErrNotWaiting = errors.New("the hook is not waiting")
)

// Client calls Auto Scaling on behalf of the instance that it runs on, in that instance's region.
type Client struct {
	Instance    *imds.Client
	Credentials aws.CredentialsProviderFunc
	Transport   http.RoundTripper
	Log         logrus.FieldLogger
}

// Membership is an instance's group, and its state in that group.
type Membership struct {
	Group string
	// State is its lifecycle state, such as Pending:Wait.
	State string
}

// Warming reports whether the instance is in a warm pool, or on its way into one.
func (m Membership) Warming() bool { return strings.HasPrefix(m.State, "Warmed:") }

// Ending reports whether the group is terminating the instance.
func (m Membership) Ending() bool { return strings.Contains(m.State, "Terminat") }

// BeforeHooks reports whether the instance is being launched, and its hooks have yet to start.
func (m Membership) BeforeHooks() bool {
	return m.State == "Pending" || m.State == "Warmed:Pending" || m.State == "ReplacingRootVolume"
}

// AtLaunchHooks reports whether the instance is waiting on launch hooks. Termination hooks don't count, because
// they are not ours to answer.
func (m Membership) AtLaunchHooks() bool {
	state, waits := strings.CutSuffix(m.State, ":Wait")
	return waits && Membership{State: state}.BeforeHooks()
}

// Describe returns the instance's membership, or [ErrNoGroup].
func (c *Client) Describe(ctx context.Context) (Membership, error) {
	var m Membership
	err := c.call(ctx, "DescribeAutoScalingInstances", func(api *sdk.Client, id string) error {
		input := &sdk.DescribeAutoScalingInstancesInput{InstanceIds: []string{id}}
		output, err := api.DescribeAutoScalingInstances(ctx, input)
		switch {
		case err != nil:
			return err
		case output.AutoScalingInstances == nil: // an instance outside any group has an empty list
			return sdkcall.ErrGarbled
		}
		for _, found := range output.AutoScalingInstances {
			m = Membership{aws.ToString(found.AutoScalingGroupName), aws.ToString(found.LifecycleState)}
		}
		return nil
	})
	if errors.Is(err, imds.ErrNotEC2) || err == nil && m.Group == "" {
		return m, ErrNoGroup
	}
	return m, err
}

// Members returns the ids of a group's instances, except those that are being terminated. A group that doesn't exist
// has none. Unlike the other methods, Members works off EC2 too.
func (c *Client) Members(ctx context.Context, region, group string) (ids []string, err error) {
	err = c.callIn(ctx, region, "DescribeAutoScalingGroups", func(api *sdk.Client) error {
		input := &sdk.DescribeAutoScalingGroupsInput{AutoScalingGroupNames: []string{group}}
		output, err := api.DescribeAutoScalingGroups(ctx, input)
		switch {
		case err != nil:
			return err
		case output.AutoScalingGroups == nil:
			return sdkcall.ErrGarbled
		}
		for _, found := range output.AutoScalingGroups {
			for _, instance := range found.Instances {
				if !(Membership{State: string(instance.LifecycleState)}).Ending() {
					ids = append(ids, aws.ToString(instance.InstanceId))
				}
			}
		}
		return nil
	})
	return ids, err
}

// Heartbeat restarts a lifecycle hook's timeout. It returns [ErrNotWaiting] if the hook isn't waiting for the instance.
func (c *Client) Heartbeat(ctx context.Context, group, hook string) error {
	return c.call(ctx, "RecordLifecycleActionHeartbeat", func(api *sdk.Client, id string) error {
		_, err := api.RecordLifecycleActionHeartbeat(ctx, &sdk.RecordLifecycleActionHeartbeatInput{
			AutoScalingGroupName: &group, LifecycleHookName: &hook, InstanceId: &id,
		})
		return err
	})
}

// Result is an answer to a hook.
type Result string

// The results.
const (
	Continue Result = "CONTINUE"
	Abandon  Result = "ABANDON"
)

// Complete completes a lifecycle hook. It returns [ErrNotWaiting] if the hook isn't waiting for the instance.
func (c *Client) Complete(ctx context.Context, group, hook string, result Result) error {
	return c.call(ctx, "CompleteLifecycleAction", func(api *sdk.Client, id string) error {
		_, err := api.CompleteLifecycleAction(ctx, &sdk.CompleteLifecycleActionInput{
			AutoScalingGroupName: &group, LifecycleHookName: &hook, InstanceId: &id,
			LifecycleActionResult: aws.String(string(result)),
		})
		return err
	})
}

// MarkUnhealthy marks the instance unhealthy, so that the group replaces it even during its grace period.
func (c *Client) MarkUnhealthy(ctx context.Context) error {
	return c.call(ctx, "SetInstanceHealth", func(api *sdk.Client, id string) error {
		_, err := api.SetInstanceHealth(ctx, &sdk.SetInstanceHealthInput{
			InstanceId: &id, HealthStatus: aws.String("Unhealthy"), ShouldRespectGracePeriod: aws.Bool(false),
		})
		return err
	})
}

func (c *Client) call(ctx context.Context, action string, op func(api *sdk.Client, id string) error) error {
	identity, err := c.Instance.Identity(ctx)
	if err != nil {
		return err
	}
	return c.callIn(ctx, identity.Region, action, func(api *sdk.Client) error { return op(api, identity.InstanceID) })
}

func (c *Client) callIn(ctx context.Context, region, action string, op func(api *sdk.Client) error) error {
	policy := retry.Policy{Tries: 6, First: 500 * time.Millisecond, Notify: retry.Log(c.Log, action)}
	err := policy.Do(ctx, func() error {
		keys, err := c.Credentials(ctx)
		if err != nil {
			return err
		}
		api := sdk.New(sdk.Options{
			Region: region, BaseEndpoint: sdkcall.Endpoint(EndpointVariable),
			Credentials: credentials.StaticCredentialsProvider{Value: keys},
			HTTPClient:  transport.Client(c.Transport), Retryer: aws.NopRetryer{},
		})
		err = sdkcall.Classify(op(api))
		if sdkcall.IsStaleCredentials(err) {
			c.Instance.ForgetRoles()
		}
		return err
	})
	switch {
	case err == nil:
		return nil
	case sdkcall.Code(err) == "ValidationError" && strings.Contains(err.Error(), "No active Lifecycle Action"):
		return ErrNotWaiting
	}
	return fmt.Errorf("autoscaling:%s in %s: %w", action, region, err)
}
