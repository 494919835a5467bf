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

// EndpointVariable names another endpoint than the region's.
const EndpointVariable = "AWS_ENDPOINT_URL_CLOUDWATCH_LOGS"

// IsGroupName reports whether a log group could have that name.
func IsGroupName(name string) bool {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-/#"
	return name != "" && len(name) <= 512 && strings.Trim(name, allowed) == ""
}

// Stream is a log stream, and who may write to it.
type Stream struct {
	Region, Group, Name string
	Credentials         aws.Credentials
}

// The limits of PutLogEvents. An event counts as its text and the overhead.
const (
	maxEvents     = 10_000
	maxBatchSize  = 1 << 20
	maxEventSize  = 256 << 10
	eventOverhead = 26
)

// Put writes an event for each line that isn't empty, making the group and the stream if need be.
// It waits out throttling, and others who are making the group, for as long as ctx lasts.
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

// policy keeps the waits short, since a caller has only seconds.
func policy() retry.Policy {
	return retry.Policy{Tries: 4, First: 200 * time.Millisecond, Max: time.Second}
}

// createAndPut asks for another try while the group is being made. When a fleet fails together, one instance makes
// it and the others' calls are aborted; and what has just been made may not be found at first.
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

// batches cuts lines to what an event may hold, and groups them into what a request may.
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

// create tries the stream first, since a role need not be allowed to make a group that exists.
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

// call forgives losing a race to create something.
func call(ctx context.Context, action string, op func() error) error {
	err := policy().Do(ctx, func() error { return sdkcall.Classify(op()) })
	if err == nil || sdkcall.Code(err) == "ResourceAlreadyExistsException" {
		return nil
	}
	return fmt.Errorf("logs:%s: %w", action, err)
}
