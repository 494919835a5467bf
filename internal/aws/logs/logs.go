// Package logs writes to CloudWatch Logs.
package logs

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs/types"

	"example.com/cfn-bootstrap/internal/aws/sdkcall"
	"example.com/cfn-bootstrap/internal/retry"
	"example.com/cfn-bootstrap/internal/transport"
)

// EndpointVariable is the environment variable that overrides the region's endpoint.
const EndpointVariable = "AWS_ENDPOINT_URL_CLOUDWATCH_LOGS"

// IsGroupName reports whether name is a valid name for a log group.
func IsGroupName(name string) bool {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-/#"
	return name != "" && len(name) <= 512 && strings.Trim(name, allowed) == ""
}

// Stream identifies a log stream, and holds the credentials for writing to it.
type Stream struct {
	Region, Group, Name string
	Credentials         aws.Credentials
}

// The limits of PutLogEvents. An event's size is the length of its text plus eventOverhead.
const (
	maxEvents     = 10_000
	maxBatchSize  = 1 << 20
	maxEventSize  = 256 << 10
	eventOverhead = 26
)

// Put writes an event for each non-empty line, creating the group and the stream if necessary. It keeps retrying until
// ctx ends if it is throttled, or if another host is creating the group.
func (s Stream) Put(ctx context.Context, rt http.RoundTripper, lines []string) error {
	client := cloudwatchlogs.New(cloudwatchlogs.Options{
		Region: s.Region, BaseEndpoint: sdkcall.Endpoint(EndpointVariable),
		Credentials: credentials.StaticCredentialsProvider{Value: s.Credentials},
		HTTPClient:  transport.Client(rt), Retryer: aws.NopRetryer{},
	})
	for _, events := range batches(lines) {
		if err := policy().Do(ctx, func() error { return s.createAndPut(ctx, client, events) }); err != nil {
			return err
		}
	}
	return nil
}

// policy returns a retry policy with short waits, because callers have only seconds.
func policy() retry.Policy {
	return retry.Policy{Tries: 4, First: 200 * time.Millisecond, Max: time.Second}
}

// createAndPut writes events, creating the stream and group if they are missing. It marks the error for retry while the
// group is being created. When a whole fleet fails at once, one instance creates the group and the others' calls are
// aborted. A new group or stream may also not be found at first.
func (s Stream) createAndPut(ctx context.Context, client *cloudwatchlogs.Client, events []types.InputLogEvent) error {
	err := s.put(ctx, client, events)
	if sdkcall.Code(err) == notFound {
		if err = s.create(ctx, client); err == nil {
			err = s.put(ctx, client, events)
		}
	}
	if code := sdkcall.Code(err); code == notFound || code == "OperationAbortedException" {
		return retry.Forever(err)
	}
	return err
}

// batches truncates each line to the size limit of an event, and groups the events to fit the limits of a request.
func batches(lines []string) [][]types.InputLogEvent {
	var all [][]types.InputLogEvent
	now := time.Now().UnixMilli()
	size := 0
	for _, line := range lines {
		line = strings.ToValidUTF8(line[:min(len(line), maxEventSize-eventOverhead)], "?")
		if line == "" {
			continue
		}
		size += len(line) + eventOverhead
		if len(all) == 0 || size > maxBatchSize || len(all[len(all)-1]) == maxEvents {
			all = append(all, nil)
			size = len(line) + eventOverhead
		}
		all[len(all)-1] = append(all[len(all)-1], types.InputLogEvent{Message: &line, Timestamp: &now})
	}
	return all
}

func (s Stream) put(ctx context.Context, client *cloudwatchlogs.Client, events []types.InputLogEvent) error {
	input := &cloudwatchlogs.PutLogEventsInput{LogGroupName: &s.Group, LogStreamName: &s.Name, LogEvents: events}
	return call(ctx, "PutLogEvents", func() error {
		output, err := client.PutLogEvents(ctx, input)
		if err == nil && output.RejectedLogEventsInfo != nil {
			return errors.New("the events are too old or too new; is this host's clock right?")
		}
		return err
	})
}

// create creates the stream, and the group only if that is missing. A role then needs no permission to create a group
// that already exists.
func (s Stream) create(ctx context.Context, client *cloudwatchlogs.Client) error {
	createStream := func() error {
		input := &cloudwatchlogs.CreateLogStreamInput{LogGroupName: &s.Group, LogStreamName: &s.Name}
		_, err := client.CreateLogStream(ctx, input)
		return err
	}
	err := call(ctx, "CreateLogStream", createStream)
	if sdkcall.Code(err) != notFound {
		return err
	}
	err = call(ctx, "CreateLogGroup", func() error {
		_, err := client.CreateLogGroup(ctx, &cloudwatchlogs.CreateLogGroupInput{LogGroupName: &s.Group})
		return err
	})
	if err != nil {
		return err
	}
	return call(ctx, "CreateLogStream", createStream)
}

const notFound = "ResourceNotFoundException"

// call runs op with retries. "Already exists" counts as success, since another host may have won the race.
func call(ctx context.Context, action string, op func() error) error {
	err := policy().Do(ctx, func() error { return sdkcall.Classify(op()) })
	if err == nil || sdkcall.Code(err) == "ResourceAlreadyExistsException" {
		return nil
	}
	return fmt.Errorf("logs:%s: %w", action, err)
}
