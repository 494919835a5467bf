package fetch

import (
	"context"
	"errors"
	"net/http"
	"net/url"

	"example.com/cfn-bootstrap/internal/guard"
	"example.com/cfn-bootstrap/internal/retry"
	"example.com/cfn-bootstrap/internal/transport"
)

// transfer shares out the missing parts of a download, for one try.
//
// The lead is the reply to the try's first request. It can deliver everything, and does so if the object is small or
// the server refuses more requests. Otherwise further requests fetch a range each, in parallel.
//
// One goroutine runs the transfer, and it alone changes the fields. Each part under way has a goroutine of its own.
type transfer struct {
	*download
	location *url.URL
	// lead is nil while a goroutine is reading a part from it, and after it is closed.
	lead *reply
	// fromEnd makes the range requests work backwards from the end, and keeps the lead open until it meets them.
	// It is for a URL whose signature may expire: expiry stops new requests, but not a reply that has begun.
	fromEnd bool

	underWay map[span]bool
	results  chan result
	// ranges counts the range requests under way, and limit is the most that are allowed. When the server refuses a
	// request, limit falls to the number still under way. It then rises by one for each completed part, up to ceiling.
	ranges, limit, ceiling int
	rangesWork             bool
	lastFailure            error
}

// result is the outcome of fetching one part.
type result struct {
	part, missing span
	lead          *reply // nil if a range was asked for
	err           error
}

// transfer fetches missing parts until there are none, or until no request gets any further. It closes the lead.
// cancel must end ctx, which must be the one that the lead was opened with.
func (d *download) transfer(ctx context.Context, cancel context.CancelFunc, lead *reply) error {
	p := d.partial
	t := &transfer{
		download: d, location: lead.location, lead: lead, fromEnd: d.mayExpire(),
		underWay: map[span]bool{}, results: make(chan result), lastFailure: errCut,
	}
	if p.resumable && lead.offersRanges() && p.size != unknownSize && d.isLarge(p.size-lead.unread.start) {
		t.limit, t.ceiling = transport.MaxParallel, transport.MaxParallel
		t.rangesWork = lead.StatusCode == http.StatusPartialContent
	}
	d.shown.Set(p.held(), p.size)

	whole, stopHashing := d.follow(ctx)
	defer stopHashing()
	defer t.stop(cancel)
	return t.run(ctx, whole)
}

// run is the transfer's main loop. Whenever the gap-free start of the file grows, run sends its length on whole.
func (t *transfer) run(ctx context.Context, whole chan<- int64) error {
	for told := int64(0); ; {
		t.scheduleLead()
		// A nil channel switches its case off.
		var connection chan<- struct{}
		if len(t.partial.missing) > 0 && t.ranges < t.limit {
			connection = t.connections()
		}
		var tell chan<- int64
		firstGap := t.firstGap()
		if firstGap > told {
			tell = whole
		}
		switch {
		case len(t.underWay) > 0, connection != nil:
		case len(t.partial.missing) > 0:
			return t.lastFailure
		default:
			return nil
		}

		select {
		case connection <- struct{}{}:
			t.startRange(ctx)
		case tell <- firstGap:
			told = firstGap
		case r := <-t.results:
			t.record(r)
			if errors.Is(r.err, errChanged) || errors.Is(r.err, errStorage) {
				return r.err
			}
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// stop ends the requests that are under way, and records how far they have got.
func (t *transfer) stop(cancel context.CancelFunc) {
	if len(t.underWay) > 0 {
		cancel()
	}
	for len(t.underWay) > 0 {
		t.record(<-t.results)
	}
	t.closeLead()
}

// scheduleLead decides what an idle lead does next. It reads the first missing part if the lead is positioned there, or
// if nothing else is under way. If range requests have overtaken the lead, it is closed once they are known to work,
// and otherwise kept in reserve.
func (t *transfer) scheduleLead() {
	if t.lead == nil || len(t.partial.missing) == 0 {
		return
	}
	overtaken := t.partial.missing[0].start != t.lead.unread.start
	switch {
	case overtaken && t.rangesWork && !t.fromEnd:
		t.closeLead()
	case !overtaken || len(t.underWay) == 0:
		lead := t.lead
		t.lead = nil
		t.start(t.partial.missing.takeFirst(t.partSize()), lead, func(part span) (span, error) {
			return lead.copyTo(t.partial.file, part, t.shown)
		})
	}
}

func (t *transfer) closeLead() {
	if t.lead != nil {
		t.lead.close()
		t.lead = nil
	}
}

// startRange asks for the next part. The caller has put a token into t.connections.
func (t *transfer) startRange(ctx context.Context) {
	take := t.partial.missing.takeFirst
	if t.fromEnd {
		take = t.partial.missing.takeLast
	}
	t.ranges++
	t.start(take(t.partSize()), nil, func(part span) (span, error) {
		return t.fetchRange(ctx, t.location, part)
	})
}

// start fetches a part in the background.
func (t *transfer) start(part span, lead *reply, fetch func(span) (missing span, err error)) {
	t.underWay[part] = true
	go func() {
		r := result{part: part, missing: part, lead: lead}
		r.err = guard.Call(func() (err error) {
			r.missing, err = fetch(part)
			return err
		})
		t.results <- r
	}()
}

// record puts what is still missing of a part back on the list, and adjusts the limit on range requests.
func (t *transfer) record(r result) {
	delete(t.underWay, r.part)
	t.partial.missing.add(r.missing)
	gotFurther := r.missing != r.part
	if r.lead != nil {
		t.lead = r.lead
		t.partial.learnSize(r.lead.unread.end)
	} else {
		t.ranges--
		if gotFurther {
			t.rangesWork = true
			t.rangesServed++
		}
	}
	switch {
	case r.err == nil:
		t.limit = min(t.limit+1, t.ceiling)
		return
	case r.lead != nil:
		t.closeLead()
	case gotFurther:
	case retry.IsTemporary(r.err):
		t.limit = t.ranges
	default:
		t.limit, t.ceiling = t.ranges, t.ranges
	}
	t.lastFailure = r.err
	t.Log.Debugf("%s: at byte %d: %v", t.download, r.missing.start, r.err)
}

// firstGap returns the offset of the first byte that may be missing.
func (t *transfer) firstGap() int64 {
	first := t.partial.size
	if len(t.partial.missing) > 0 {
		first = t.partial.missing[0].start
	}
	for part := range t.underWay {
		first = min(first, part.start)
	}
	return first
}
