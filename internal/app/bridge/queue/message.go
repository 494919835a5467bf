package queue

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/internal/app/bridge/custom"
	"example.com/cfn-bootstrap/internal/app/bridge/handler"
	"example.com/cfn-bootstrap/internal/retry"
)

func sentTime(m types.Message) time.Time {
	if ms, err := strconv.ParseInt(m.Attributes[string(sentTimestamp)], 10, 64); err == nil {
		return time.UnixMilli(ms)
	}
	return time.Now()
}

func parse(m types.Message) (*custom.Request, error) {
	event, err := document.ParseJSON("", []byte(aws.ToString(m.Body)))
	if err != nil {
		return nil, err
	}
	requests, err := custom.Parse(event, sentTime(m))
	if err != nil {
		return nil, err
	}
	if len(requests) > 1 {
		return nil, fmt.Errorf("it holds %d requests", len(requests))
	}
	return requests[0], nil
}

// accept schedules the request in a message. A message that isn't answered stays on the queue, for another try or a
// dead-letter queue.
func (d *Daemon) accept(ctx context.Context, q *queue, m types.Message) {
	request, err := parse(m)
	if err != nil {
		d.log.Warnf("leaving message %s on the queue: %v", aws.ToString(m.MessageId), err)
		return
	}
	shared := slices.ContainsFunc(q.handlers, func(h *handler.Handler) bool { return h.LeaveUnmatched })
	_, matched := q.handlers.Match(request.ResourceType, request.ServiceToken)
	if shared && !matched {
		d.log.Debugf("Leaving %s to another host", request)
		d.hide(ctx, q, m, 2*time.Second) // long enough for another host's poll to get it first
		return
	}
	ticket := d.scheduler.enqueue(request.Resource())
	d.working.Go(func() {
		stopRenewing := d.renew(ctx, q, m)
		err := ticket.run(ctx, func() error {
			return d.responder.Respond(context.WithoutCancel(ctx), q.handlers, request)
		})
		stopRenewing()
		switch {
		case errors.Is(err, errNotStarted):
			d.hide(ctx, q, m, 0)
		case err != nil:
			d.log.Error(err)
		default:
			d.delete(ctx, q, m)
		}
	})
}

// renew keeps extending a message's visibility timeout until stop is called.
func (d *Daemon) renew(ctx context.Context, q *queue, m types.Message) (stop func()) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var renewing sync.WaitGroup
	renewing.Go(func() {
		for retry.Sleep(ctx, lease/3) == nil {
			d.hide(ctx, q, m, lease)
		}
	})
	return func() {
		cancel()
		renewing.Wait()
	}
}

func (d *Daemon) hide(ctx context.Context, q *queue, m types.Message, duration time.Duration) {
	d.call(ctx, "change the visibility of", m, func(ctx context.Context) error {
		_, err := q.client.ChangeMessageVisibility(ctx, &sqs.ChangeMessageVisibilityInput{
			QueueUrl: &q.url, ReceiptHandle: m.ReceiptHandle, VisibilityTimeout: int32(duration.Seconds()),
		})
		return err
	})
}

func (d *Daemon) delete(ctx context.Context, q *queue, m types.Message) {
	d.call(ctx, "delete", m, func(ctx context.Context) error {
		_, err := q.client.DeleteMessage(ctx, &sqs.DeleteMessageInput{QueueUrl: &q.url, ReceiptHandle: m.ReceiptHandle})
		return err
	})
}

// call makes an SQS request about a message. A failure is only a warning: at worst the message is delivered again, and
// gets the saved answer.
func (d *Daemon) call(ctx context.Context, verb string, m types.Message, do func(context.Context) error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), callTimeout)
	defer cancel()
	if err := do(ctx); err != nil {
		d.log.Warnf("cannot %s message %s: %v", verb, aws.ToString(m.MessageId), err)
	}
}
