package s3

import (
	"cmp"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"example.com/cfn-bootstrap/internal/retry"
	"example.com/cfn-bootstrap/internal/transport"
)

// maxRead limits what is read into memory.
const maxRead = 16 << 20

// ErrConflict means that the condition of [Client.PutIf] failed, because another writer changed the object.
var ErrConflict = errors.New("another write came first")

// Client makes signed requests, and follows a bucket to its region. It is safe for concurrent use.
type Client struct {
	Transport   http.RoundTripper
	Credentials aws.CredentialsProviderFunc

	// regions maps a bucket to its real region, once S3 has redirected a request for it.
	regions sync.Map
}

// Content is one version of an object.
type Content struct {
	Body []byte
	ETag string
	// ReadAt is the time of the reply, by S3's clock. It is zero if the reply doesn't say.
	ReadAt time.Time
}

// Put uploads an object.
func (c *Client) Put(ctx context.Context, o Object, body []byte) error {
	_, err := c.do(ctx, http.MethodPut, o, body)
	return err
}

// PutIf writes an object only if its current ETag is etag or, if etag is empty, only if it doesn't exist. Otherwise it
// returns [ErrConflict].
//
// An error, even ErrConflict, does not prove that nothing was written. If a reply is lost, the retry conflicts with the
// first try.
func (c *Client) PutIf(ctx context.Context, o Object, etag string, body []byte) error {
	o.condition.header, o.condition.value = "If-Match", etag
	if etag == "" {
		o.condition.header, o.condition.value = "If-None-Match", "*"
	}
	err := c.Put(ctx, o, body)
	// 412 means that another write came before this one, 409 that one came during it, and 404 that the object was
	// deleted.
	if status := StatusOf(err); status == http.StatusPreconditionFailed || status == http.StatusConflict ||
		status == http.StatusNotFound && etag != "" {
		return ErrConflict
	}
	return err
}

// Get reads an object of up to 16 MiB into memory.
func (c *Client) Get(ctx context.Context, o Object) (Content, error) {
	return c.do(ctx, http.MethodGet, o, nil)
}

// List returns the names, relative to a folder, of all the objects below it.
func (c *Client) List(ctx context.Context, folder Object) ([]string, error) {
	var names []string
	prefix := folder.Below("").Key
	query := url.Values{"list-type": {"2"}, "prefix": {prefix}}
	bucket := folder
	bucket.Key = ""
	for {
		bucket.query = query.Encode()
		reply, err := c.Get(ctx, bucket)
		if err != nil {
			return nil, fmt.Errorf("cannot list %s, which needs s3:ListBucket: %w", folder.Location(), err)
		}
		var page struct {
			XMLName xml.Name `xml:"ListBucketResult"`
			Keys    []string `xml:"Contents>Key"`
			Next    string   `xml:"NextContinuationToken"`
		}
		if err := xml.Unmarshal(reply.Body, &page); err != nil {
			return nil, fmt.Errorf("cannot list %s, as the reply is not a list of objects: %w", folder.Location(), err)
		}
		for _, key := range page.Keys {
			names = append(names, strings.TrimPrefix(key, prefix))
		}
		if page.Next == "" {
			return names, nil
		}
		query.Set("continuation-token", page.Next)
	}
}

func (c *Client) do(ctx context.Context, method string, o Object, body []byte) (reply Content, err error) {
	err = retry.Policy{Tries: 4, First: 200 * time.Millisecond}.Do(ctx, func() error {
		reply, err = c.try(ctx, method, o, body)
		return err
	})
	return reply, err
}

// try makes one request. It marks a temporary error for package retry.
func (c *Client) try(ctx context.Context, method string, o Object, body []byte) (Content, error) {
	if region, moved := c.regions.Load(o.Bucket); moved {
		o.Region = region.(string)
	}
	keys, err := c.Credentials(ctx)
	if err != nil {
		return Content{}, err
	}
	req, err := o.Request(ctx, method, body, keys)
	if err != nil {
		return Content{}, err
	}
	resp, err := c.Transport.RoundTrip(req)
	if err != nil {
		return Content{}, retry.Again(transport.Explain(err))
	}
	defer resp.Body.Close()
	if resp.StatusCode/100 != 2 {
		return Content{}, c.refusal(ReadError(resp), o, keys)
	}
	reply := Content{ETag: resp.Header.Get("ETag")}
	reply.ReadAt, _ = http.ParseTime(resp.Header.Get("Date"))
	reply.Body, err = io.ReadAll(io.LimitReader(resp.Body, maxRead+1))
	switch {
	case err != nil:
		return Content{}, retry.Again(err)
	case len(reply.Body) > maxRead:
		return Content{}, errors.New("it is larger than the limit of 16 MiB")
	}
	return reply, nil
}

func (c *Client) refusal(e *Error, o Object, keys aws.Credentials) error {
	if region, moved := e.Moved(o.Region); moved {
		c.regions.Store(o.Bucket, region)
		return retry.Again(e)
	}
	if e.Temporary() && e.Status != http.StatusNotFound {
		return e.Retry()
	}
	return fmt.Errorf("%w; signed with %s", e, cmp.Or(keys.Source, "the given keys"))
}
