package fetch

import (
	"context"
	"errors"
	"fmt"
	"net/http/cookiejar"
	"net/url"
	"os"
	"sync/atomic"
	"time"

	"golang.org/x/net/publicsuffix"

	"example.com/cfn-bootstrap/internal/aws/s3"
	"example.com/cfn-bootstrap/internal/logging/progress"
	"example.com/cfn-bootstrap/internal/retry"
	"example.com/cfn-bootstrap/internal/text/display"
	"example.com/cfn-bootstrap/internal/text/weburl"
)

// download is the state of one [Request], across its redirects, parts and tries.
type download struct {
	*Client
	request   Request
	url       *url.URL
	endpoints s3.Endpoints
	cookies   *cookiejar.Jar
	began     time.Time
	// roleRegion is nil until S3 refuses an unsigned request.
	// It then holds the bucket's region, and later requests are signed with the instance's role.
	roleRegion atomic.Pointer[string]

	// partial is what has arrived so far. Between tries it is nil, unless the next try can build on it.
	partial  *partial
	restarts int
	// rangesServed counts the range requests that have delivered data.
	rangesServed int
	shown        *progress.Download
}

func (c *Client) newDownload(r Request) (*download, error) {
	u, err := weburl.Parse(r.URL)
	if err != nil {
		return nil, err
	}
	endpoints, err := s3.LoadEndpoints()
	if err != nil {
		return nil, err
	}
	cookies, err := cookiejar.New(&cookiejar.Options{PublicSuffixList: publicsuffix.List})
	if err != nil {
		return nil, err
	}
	return &download{Client: c, request: r, url: u, endpoints: endpoints, cookies: cookies, began: time.Now()}, nil
}

func (d *download) String() string { return weburl.Redact(d.request.URL) }

// run downloads and verifies the content, retrying as policy says, and returns its file.
// After an error, the caller must call run again, or discard.
func (d *download) run(ctx context.Context, policy retry.Policy) (f *os.File, err error) {
	d.Log.Debugf("Downloading %s", d)
	d.shown = d.Progress.Download(d.String())
	defer d.shown.End()
	err = policy.Do(ctx, func() error {
		if err := d.try(ctx); err != nil {
			return err
		}
		f, err = d.verify(ctx)
		return err
	})
	if err != nil {
		return nil, err
	}
	if info, err := f.Stat(); err == nil && d.isLarge(info.Size()) {
		d.Log.Infof("Downloaded %s: %s in %v, with %s", d, progress.Size(info.Size()),
			time.Since(d.began).Round(time.Millisecond), display.Count(d.rangesServed, "range"))
	}
	return f, nil
}

// try makes one attempt to fetch what is missing. Its error is marked for package retry.
//
// Only the first request's error can be permanent. The other requests go straight to where the first was redirected.
// That URL may have expired, so their failures call for a new try.
func (d *download) try(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	lead, err := d.openLead(ctx)
	if err != nil {
		return err
	}
	heldBefore := d.partial.held()
	err = d.transfer(ctx, cancel, lead)
	switch {
	case len(d.partial.missing) == 0:
		return nil
	case errors.Is(err, errChanged):
		d.restart()
		return retry.AfterProgress(err)
	case errors.Is(err, errStorage):
		d.discard()
		return err
	}
	held := d.partial.held()
	if errors.Is(err, errCut) {
		err = fmt.Errorf("%w after %d bytes", errCut, held)
	}
	switch {
	case !d.partial.resumable, held == 0:
		d.discard()
	case held > heldBefore:
		return retry.AfterProgress(err)
	}
	return retry.Again(err)
}

// mayExpire reports whether the URL may carry a signature.
func (d *download) mayExpire() bool {
	object, isS3 := d.endpoints.Parse(d.url)
	return d.url.RawQuery != "" && (!isS3 || object.Presigned())
}
