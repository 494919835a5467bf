// Package fetch downloads files from web servers and S3. It chooses the credentials, fetches large files in parallel
// parts, and resumes an interrupted download. The caller gets the whole file or an error.
//
// Start at [Client.Get]. download.go has the retries, transfer.go shares out the parts, request.go and s3.go make the
// requests, and verify.go checks the result.
package fetch

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/sirupsen/logrus"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/internal/aws/imds"
	"example.com/cfn-bootstrap/internal/logging/progress"
	"example.com/cfn-bootstrap/internal/retry"
	"example.com/cfn-bootstrap/internal/secret"
	"example.com/cfn-bootstrap/internal/text/weburl"
	"example.com/cfn-bootstrap/internal/transport"
)

// Client downloads files. It is safe for concurrent use.
type Client struct {
	Direct http.RoundTripper
	// Proxied is tried when Direct can't connect. Nil means no such fallback.
	Proxied        http.RoundTripper
	Instance       *imds.Client
	Authentication []initconfig.Authentication
	// Secrets must be set if Authentication refers to any.
	Secrets *secret.Resolver
	// Region is where s3:// URLs are tried first. Empty means the instance's region.
	Region string
	// Scratch lists the directories for downloads that can't be stored at [Request.Near], best first.
	Scratch  []string
	Log      logrus.FieldLogger
	Progress *progress.Monitor

	// partSizeForTest lets a small object have many parts.
	partSizeForTest int64

	slotsOnce sync.Once
	slots     chan struct{}

	regions    sync.Map // bucketID → region
	needsProxy sync.Map // host → true
}

// Request is one thing to download.
type Request struct {
	URL string
	// Authentication names the Authentication entry to use. Empty means the entry that matches the URL.
	Authentication string
	// Near is the path where the content will end up. Downloading onto that file system saves a copy.
	// Empty means that [Client.Scratch] is used.
	Near string
}

// Get downloads r into an unnamed temporary file, and returns the file positioned at its start. The caller must close
// it. Temporary failures are retried. The error matches [ErrChecksum] if the content doesn't match the URL's #sha256=.
func (c *Client) Get(ctx context.Context, r Request) (*os.File, error) {
	d, err := c.newDownload(r)
	if err != nil {
		return nil, cannotDownload(r, err)
	}
	return d.finish(ctx)
}

// finish runs a download with the full number of retries.
func (d *download) finish(ctx context.Context) (*os.File, error) {
	defer d.discard()
	f, err := d.run(ctx, retry.Policy{Tries: 5, First: time.Second, Notify: retry.Log(d.Log, d.String())})
	if err != nil {
		return nil, cannotDownload(d.request, err)
	}
	return f, nil
}

func cannotDownload(r Request, err error) error {
	return fmt.Errorf("cannot download %s: %w", weburl.Redact(r.URL), err)
}

// connections returns the semaphore that limits concurrent requests over all of the client's downloads.
// Send to it before a request, and receive from it afterwards.
func (c *Client) connections() chan struct{} {
	c.slotsOnce.Do(func() { c.slots = make(chan struct{}, transport.MaxParallel) })
	return c.slots
}

// partSize returns the size of one range request.
// S3's guidance is 8 to 16 MB, aligned with the parts of the upload, and the AWS CLI uploads parts of this size.
func (c *Client) partSize() int64 { return cmp.Or(c.partSizeForTest, 8<<20) }

// isLarge reports whether size bytes are worth fetching over more than one connection.
func (c *Client) isLarge(size int64) bool { return size >= 2*c.partSize() }
