// Package queue serves custom resources from SQS queues.
package queue

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"github.com/sirupsen/logrus"

	"example.com/cfn-bootstrap/internal/app/bridge/custom"
	"example.com/cfn-bootstrap/internal/app/bridge/handler"
	"example.com/cfn-bootstrap/internal/retry"
	"example.com/cfn-bootstrap/internal/text/awsname"
	"example.com/cfn-bootstrap/internal/transport"
)

const (
	// lease is a message's visibility timeout. It is also how soon a killed daemon's messages are delivered again.
	lease       = 30 * time.Second
	longPoll    = 20 * time.Second
	maxBatch    = 10
	callTimeout = 10 * time.Second

	sentTimestamp = types.MessageSystemAttributeNameSentTimestamp
)

// Daemon serves the queues of a configuration.
type Daemon struct {
	log       logrus.FieldLogger
	responder *custom.Responder
	scheduler *scheduler
	queues    []*queue
	working   sync.WaitGroup
}

type queue struct {
	url      string
	client   *sqs.Client
	handlers handler.Set
}

// New returns a daemon that runs up to threads scripts at once.
func New(
	ctx context.Context, log logrus.FieldLogger, rt http.RoundTripper,
	responder *custom.Responder, handlers handler.Set, threads int,
) (*Daemon, error) {
	profile, err := config.LoadDefaultConfig(ctx)
	if err != nil {
		return nil, err
	}
	d := &Daemon{log: log, responder: responder, scheduler: newScheduler(threads)}
	for _, h := range handlers {
		if h.QueueURL == "" {
			log.Warnf("[%s] has no queue_url, so it is not served here", h.Name)
			continue
		}
		i := slices.IndexFunc(d.queues, func(q *queue) bool { return q.url == h.QueueURL })
		if i < 0 {
			i = len(d.queues)
			d.queues = append(d.queues, &queue{url: h.QueueURL, client: newClient(profile, rt, h)})
		}
		d.queues[i].handlers = append(d.queues[i].handlers, h)
	}
	if len(d.queues) == 0 {
		return nil, errors.New("no section has a queue_url")
	}
	return d, nil
}

func newClient(profile aws.Config, rt http.RoundTripper, h *handler.Handler) *sqs.Client {
	return sqs.NewFromConfig(profile, func(o *sqs.Options) {
		o.Region = h.Region
		o.HTTPClient = transport.Client(rt)
		// The SDK resolves AWS's public endpoints, but not a VPC endpoint or a stand-in.
		u, _ := url.Parse(h.QueueURL) // handler.Load has validated it
		rest, ofAWS := awsname.CutDomain(u.Hostname())
		if o.BaseEndpoint == nil && (!ofAWS || strings.HasSuffix(rest, ".vpce")) {
			o.BaseEndpoint = aws.String(u.Scheme + "://" + u.Host)
		}
	})
}

// Run serves until ctx ends. It then finishes the requests that have started, and returns the others to the queue.
func (d *Daemon) Run(ctx context.Context) {
	for _, q := range d.queues {
		d.log.Infof("Serving %s", q.url)
		d.working.Go(func() { d.listen(ctx, q) })
	}
	for ctx.Err() == nil {
		d.responder.Prune()
		_ = retry.Sleep(ctx, time.Hour)
	}
	d.log.Info("Shutting down, once the running requests are answered")
	d.working.Wait()
}

func (d *Daemon) listen(ctx context.Context, q *queue) {
	policy := retry.Policy{Tries: 2, First: time.Second, Notify: retry.Log(d.log, "cannot read "+q.url)}
	for room := d.scheduler.room(ctx); room > 0; room = d.scheduler.room(ctx) {
		_ = policy.Do(ctx, func() error { // it fails only when ctx ends
			out, err := q.client.ReceiveMessage(ctx, &sqs.ReceiveMessageInput{
				QueueUrl: &q.url, MaxNumberOfMessages: int32(min(room, maxBatch)),
				WaitTimeSeconds: int32(longPoll.Seconds()), VisibilityTimeout: int32(lease.Seconds()),
				MessageSystemAttributeNames: []types.MessageSystemAttributeName{sentTimestamp},
			})
			if err != nil {
				return retry.Forever(err)
			}
			slices.SortStableFunc(out.Messages, func(a, b types.Message) int {
				return sentTime(a).Compare(sentTime(b))
			})
			for _, m := range out.Messages {
				d.accept(ctx, q, m)
			}
			return nil
		})
	}
}
