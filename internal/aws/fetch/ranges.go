package fetch

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"example.com/cfn-bootstrap/internal/aws/s3"
	"example.com/cfn-bootstrap/internal/logging/progress"
	"example.com/cfn-bootstrap/internal/retry"
)

// answerWait is how long a request for a part may go unanswered before it counts as refused. A server with few workers
// queues such requests behind our own open replies, and would hold them until they stall.
const answerWait = 5 * time.Second

// openLead makes a try's first request, which is for everything from the first missing byte on.
// Its reply is called the lead. If openLead succeeds, d.partial is set.
func (d *download) openLead(ctx context.Context) (*reply, error) {
	var header http.Header
	if d.partial != nil {
		header = d.partial.ask(span{d.partial.missing[0].start, unknownSize})
	}
	select {
	case d.connections() <- struct{}{}:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	lead, err := d.openReply(ctx, d.url, header)
	switch {
	case err != nil && header != nil && mayBeCausedByRange(err):
		d.restart()
		return nil, retry.AfterProgress(err)
	case err != nil:
		return nil, err
	case header != nil:
		err = d.resume(lead)
	case lead.StatusCode == http.StatusPartialContent:
		err = retry.Again(errors.New("the server sent only a part"))
	default:
		err = d.begin(lead.Response)
	}
	if err != nil {
		lead.close()
		return nil, err
	}
	return lead, nil
}

// mayBeCausedByRange reports whether the Range header may have caused err, so that a plain request might succeed.
func mayBeCausedByRange(err error) bool {
	status := s3.StatusOf(err)
	return status == http.StatusNotImplemented || status != 0 && !retry.IsTemporary(err)
}

// resume checks that a reply continues from the first missing byte, and restarts the download if not. A reply that
// doesn't declare a range is never treated as the whole object, since some servers send a range with status 200.
func (d *download) resume(rest *reply) error {
	p := d.partial
	size, err := rest.expect(p.version, p.missing[0].start)
	if err != nil {
		d.restart()
		return retry.AfterProgress(err)
	}
	d.Log.Infof("%s: resuming after %s", d, progress.Size(p.held()))
	d.rangesServed++
	p.learnSize(size)
	return nil
}

// fetchRange requests one part from u, stores it, and returns what is still missing of the part.
// The caller must have put a token into d.connections.
func (d *download) fetchRange(ctx context.Context, u *url.URL, part span) (missing span, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	patience := time.AfterFunc(answerWait, cancel)
	r, err := d.openReply(ctx, u, d.partial.ask(part))
	if err == nil {
		defer r.close()
	}
	if !patience.Stop() {
		return part, fmt.Errorf("a request for a part got no answer within %v", answerWait)
	}
	if err == nil {
		_, err = r.expect(d.partial.version, part.start)
	}
	if err != nil {
		return part, err
	}
	return r.copyTo(d.partial.file, part, d.shown)
}
