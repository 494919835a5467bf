package fetch

import (
	"context"
	"os"
	"sync"

	"example.com/cfn-bootstrap/internal/guard"
	"example.com/cfn-bootstrap/internal/retry"
	"example.com/cfn-bootstrap/internal/transport"
)

// Prefetcher downloads a list of requests in parallel, for a caller that takes the results in order.
// It stays only a limited number of downloads ahead of the caller.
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
	// unfinished is set if the early try failed, but left partial content that a retry can resume.
	unfinished *download
}

// try makes the download's single early try. It drops the error, since [Prefetcher.Next] tries again.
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

// Start begins to download the requests in the background.
// Each gets one early try, and [Prefetcher.Next] retries those that fail. The caller must close the result.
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

// Next waits for the next download in the list, and returns it as [Client.Get] would. If the early try has failed, Next
// calls beforeRetry, which may be nil, and then tries again. It must not be called when Len is 0.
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

// Close cancels and discards the downloads that have not been taken, and waits for them to stop.
func (p *Prefetcher) Close() {
	p.cancel()
	p.running.Wait()
	for _, item := range p.queue {
		item.discard()
	}
	p.queue = nil
}
