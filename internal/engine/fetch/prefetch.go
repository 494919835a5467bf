package fetch

import (
	"context"
	"os"
	"sync"

	"example.com/cfn-bootstrap/internal/guard"
	"example.com/cfn-bootstrap/internal/retry"
	"example.com/cfn-bootstrap/internal/transport"
)

// Prefetcher downloads a list in parallel, a limited way ahead of a caller who takes the results in order.
type Prefetcher struct {
	client *Client
	queue  []*prefetch
	cancel context.CancelFunc
	// window has a token for each download that is started and not yet taken.
	window  chan struct{}
	running sync.WaitGroup
}

type prefetch struct {
	request Request
	done    chan struct{}
	file    *os.File // nil if it failed
	// unfinished is set if it failed, but has left something that a further try can build on.
	unfinished *download
}

// try gives the download its early try. The error is dropped, as only that of its proper turn counts.
func (item *prefetch) try(ctx context.Context, c *Client) {
	defer close(item.done)
	_ = guard.Call(func() error {
		d, err := c.newDownload(item.request)
		if err != nil {
			return err
		}
		item.file, err = d.run(ctx, retry.Policy{Tries: 1})
		if d.partial != nil {
			item.unfinished = d
		}
		return err
	})
}

func (item *prefetch) discard() {
	if item.file != nil {
		_ = item.file.Close()
	}
	if item.unfinished != nil {
		item.unfinished.discard()
	}
}

// Start begins to download the requests. Each gets one try: a failure counts only at its proper turn.
func (c *Client) Start(ctx context.Context, requests []Request) *Prefetcher {
	p := &Prefetcher{client: c, window: make(chan struct{}, transport.MaxParallel)}
	ctx, p.cancel = context.WithCancel(ctx)
	for _, r := range requests {
		p.queue = append(p.queue, &prefetch{request: r, done: make(chan struct{})})
	}
	queue := p.queue
	p.running.Go(func() {
		for _, item := range queue {
			select {
			case p.window <- struct{}{}:
			case <-ctx.Done():
				return
			}
			p.running.Go(func() { item.try(ctx, c) })
		}
	})
	return p
}

// Next returns the first download that has not been taken, as [Client.Get] would.
// If that has to be repeated, it first calls beforeRetry, if there is one.
func (p *Prefetcher) Next(ctx context.Context, beforeRetry func() error) (*os.File, error) {
	item := p.queue[0]
	select {
	case <-item.done:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	<-p.window
	p.queue = p.queue[1:]
	if item.file != nil {
		return item.file, nil
	}
	defer item.discard()
	if beforeRetry != nil {
		if err := beforeRetry(); err != nil {
			return nil, err
		}
	}
	if item.unfinished != nil {
		return item.unfinished.finish(ctx)
	}
	return p.client.Get(ctx, item.request)
}

// Len returns how many downloads have not been taken.
func (p *Prefetcher) Len() int { return len(p.queue) }

// Close abandons the downloads that have not been taken.
func (p *Prefetcher) Close() {
	p.cancel()
	p.running.Wait()
	for _, item := range p.queue {
		item.discard()
	}
	p.queue = nil
}
