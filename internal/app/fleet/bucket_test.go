package fleet

import (
	"bytes"
	"context"
	"crypto/md5"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"example.com/cfn-bootstrap/internal/aws/s3"
	"example.com/cfn-bootstrap/internal/retry"
)

// bucket is S3 in simulated time, as a role without s3:ListBucket sees it. Its clock is a day ahead of the hosts'.
type bucket struct {
	// faultRate is the share of requests that go wrong.
	faultRate float64

	mu         sync.Mutex
	objects    map[string][]byte
	down       bool
	gets, puts int
	late       sync.WaitGroup
}

func newBucket() *bucket { return &bucket{objects: map[string][]byte{}} }

func (b *bucket) folder() *Folder { return folderOver(b) }

func folderOver(rt http.RoundTripper) *Folder {
	keys := func(context.Context) (aws.Credentials, error) {
		return aws.Credentials{AccessKeyID: "id", SecretAccessKey: "key"}, nil
	}
	place, _ := s3.ParseFolder("s3://bucket/fleet/demo/Web/default")
	return &Folder{&s3.Client{Transport: rt, Credentials: keys}, place}
}

func (b *bucket) setDown(down bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.down = down
}

func (b *bucket) RoundTrip(req *http.Request) (*http.Response, error) {
	var body []byte
	if req.Body != nil {
		body, _ = io.ReadAll(req.Body)
	}
	travel := func() error { return retry.Sleep(req.Context(), 10*time.Millisecond+rand.N(30*time.Millisecond)) }
	if err := travel(); err != nil {
		return nil, err
	}
	if !b.count(req) {
		return nil, errors.New("no route")
	}
	if rand.Float64() < b.faultRate {
		return b.fault(req, body)
	}
	resp := b.serve(req, body)
	return resp, travel()
}

func (b *bucket) count(req *http.Request) (up bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if req.Method == http.MethodPut {
		b.puts++
	} else {
		b.gets++
	}
	return !b.down
}

func (b *bucket) fault(req *http.Request, body []byte) (*http.Response, error) {
	switch rand.N(6) {
	case 0:
		return reply(http.StatusServiceUnavailable, nil), nil
	case 1:
		return reply(http.StatusConflict, nil), nil
	case 2:
		return nil, errors.New("the request is lost")
	case 3:
		_ = b.serve(req, body).Body.Close()
		return nil, errors.New("the reply is lost")
	case 4:
		_ = b.serve(req, body).Body.Close()
		return reply(http.StatusInternalServerError, nil), nil
	}
	b.late.Go(func() { // the request arrives after its sender has given up on it
		time.Sleep(rand.N(30 * time.Second))
		_ = b.serve(req, body).Body.Close()
	})
	<-req.Context().Done()
	return nil, context.Cause(req.Context())
}

func (b *bucket) serve(req *http.Request, body []byte) *http.Response {
	b.mu.Lock()
	defer b.mu.Unlock()
	old, exists := b.objects[req.URL.Path]
	switch wanted := req.Header.Get("If-Match"); {
	case req.Method == http.MethodGet && !exists:
		return reply(http.StatusForbidden, nil)
	case req.Method == http.MethodGet:
		return reply(http.StatusOK, old)
	case wanted != "" && !exists:
		return reply(http.StatusNotFound, nil)
	case wanted != "" && wanted != etagOf(old), exists && req.Header.Get("If-None-Match") == "*":
		return reply(http.StatusPreconditionFailed, nil)
	}
	b.objects[req.URL.Path] = body
	return reply(http.StatusOK, nil)
}

func etagOf(body []byte) string { return fmt.Sprintf(`"%x"`, md5.Sum(body)) }

func reply(status int, body []byte) *http.Response {
	date := time.Now().Add(24 * time.Hour).UTC().Format(http.TimeFormat)
	header := http.Header{"Etag": {etagOf(body)}, "Date": {date}}
	return &http.Response{StatusCode: status, Header: header, Body: io.NopCloser(bytes.NewReader(body))}
}
