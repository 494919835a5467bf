// Package fetch downloads files: with the right credentials, in parallel parts if they are large, and whole or not at
// all. A download that is cut goes on from where it stopped.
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

// Client downloads. It is safe for concurrent use.
type Client struct {
	Direct http.RoundTripper
	// Proxied, if set, is tried when Direct can't connect.
	Proxied        http.RoundTripper
	Instance       *imds.Client
	Authentication []initconfig.Authentication
	// Secrets must be set if Authentication refers to any.
	Secrets *secret.Resolver
	// Region is where s3:// URLs are tried first. By default it is the instance's.
	Region string
	// Scratch lists directories for downloads that have no better place.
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
	// Authentication names the entry to use, rather than the one that matches the URL.
	Authentication string
	// Near, if set, is the path where the content will end up. Storing it on that file system saves a copy.
	Near string
}

// Get downloads into a file that has no name, and returns it rewound.
func (c *Client) Get(ctx context.Context, r Request) (*os.File, error) {
	d, err := c.newDownload(r)
	if err != nil {
		return nil, cannotDownload(r, err)
	}
	return d.finish(ctx)
}

// finish runs a download with all the tries that it is due.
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

// connections returns a channel that holds a token for each request under way, of any of the client's downloads.
func (c *Client) connections() chan struct{} {
	c.slotsOnce.Do(func() { c.slots = make(chan struct{}, transport.MaxParallel) })
	return c.slots
}

// partSize is what one request for a range asks for. S3's guidance is 8 to 16 MB, on the bounds of the upload's parts,
// and the AWS CLI uploads parts of this size.
func (c *Client) partSize() int64 { return cmp.Or(c.partSizeForTest, 8<<20) }

// isLarge reports whether so many bytes are worth more than one connection.
func (c *Client) isLarge(size int64) bool { return size >= 2*c.partSize() }
