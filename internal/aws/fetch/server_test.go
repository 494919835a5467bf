package fetch

import (
	"bytes"
	"context"
	"crypto/md5"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"
)

const (
	testPart = 1000
	// A reply gives a chunk each second of simulated time, so a part takes 10 s.
	chunk = 100
)

// interceptor may change a request or the server, or give a reply of its own. n counts the requests from 0.
type interceptor func(n int, r *http.Request, w http.ResponseWriter) (replied bool)

// tamperer may change a reply.
type tamperer func(n int, resp *http.Response)

// server serves one object at every URL, with ranges. It is for a synctest bubble.
type server struct {
	intercept interceptor
	tamper    tamperer
	// workers holds a token for each open reply, and further requests wait in a queue. Nil means no limit.
	workers chan struct{}

	mu             sync.Mutex
	content        []byte
	ranges         []string // one for each request
	open, mostOpen int
	sent           int
}

func randomBytes(seed byte, size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	return data
}

func (s *server) client(t *testing.T) *Client {
	c := clientOf(t, s)
	c.partSizeForTest = testPart
	return c
}

func (s *server) RoundTrip(r *http.Request) (*http.Response, error) {
	time.Sleep(time.Millisecond)
	if s.workers != nil {
		select {
		case s.workers <- struct{}{}:
		case <-r.Context().Done():
			return nil, r.Context().Err()
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	n := len(s.ranges)
	s.ranges = append(s.ranges, r.Header.Get("Range"))
	w := httptest.NewRecorder()
	if s.intercept == nil || !s.intercept(n, r, w) {
		w.Header().Set("ETag", fmt.Sprintf(`"%x"`, md5.Sum(s.content)))
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(s.content))
	}
	resp := w.Result()
	resp.Request = r
	if s.tamper != nil {
		s.tamper(n, resp)
	}
	resp.Body = &body{Reader: resp.Body, ctx: r.Context(), server: s}
	s.open++
	s.mostOpen = max(s.mostOpen, s.open)
	return resp, nil
}

type body struct {
	io.Reader
	ctx    context.Context
	server *server
}

func (b *body) Read(p []byte) (int, error) {
	n, err := b.Reader.Read(p[:min(len(p), chunk)])
	select {
	case <-time.After(time.Duration(n) * time.Second / chunk):
	case <-b.ctx.Done():
		return 0, b.ctx.Err()
	}
	b.server.mu.Lock()
	defer b.server.mu.Unlock()
	b.server.sent += n
	return n, err
}

func (b *body) Close() error {
	b.server.mu.Lock()
	defer b.server.mu.Unlock()
	b.server.open--
	if b.server.workers != nil {
		<-b.server.workers
	}
	return nil
}

// cutAfter makes a reply break off after n bytes, if it is longer.
func cutAfter(resp *http.Response, n int) {
	data, _ := io.ReadAll(resp.Body)
	var rest io.Reader = bytes.NewReader(data[:min(n, len(data))])
	if n < len(data) {
		rest = io.MultiReader(rest, readerFunc(func([]byte) (int, error) { return 0, io.ErrUnexpectedEOF }))
	}
	resp.Body = io.NopCloser(rest)
}

func refuse(w http.ResponseWriter, status int) bool {
	w.WriteHeader(status)
	return true
}
