package fetch

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/sirupsen/logrus/hooks/test"

	"example.com/cfn-bootstrap/internal/logging/progress"
)

// handlerTransport answers for every host, without a network.
type handlerTransport http.HandlerFunc

func (h handlerTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	h(recorder, r)
	resp := recorder.Result()
	resp.Request = r
	return resp, nil
}

func newClient(t *testing.T, h handlerTransport) *Client { return clientOf(t, h) }

func clientOf(t *testing.T, route http.RoundTripper) *Client {
	t.Setenv("ENDPOINTS_OVERRIDE", "/no/such/file")
	log, _ := test.NewNullLogger()
	return &Client{Direct: route, Scratch: []string{t.TempDir()}, Log: log, Progress: progress.New(os.Stderr)}
}

func text(f *os.File, err error) string {
	if err != nil {
		return err.Error()
	}
	defer f.Close()
	data, _ := io.ReadAll(f)
	return string(data)
}

func TestCookiesFollowRedirectsWithinTheirScope(t *testing.T) {
	c := newClient(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/login" {
			fmt.Fprint(w, r.Header.Get("Cookie"))
			return
		}
		w.Header().Add("Set-Cookie", "host=1")
		w.Header().Add("Set-Cookie", "site=1; Domain=example.co.uk; Secure")
		w.Header().Add("Set-Cookie", "everyone=1; Domain=co.uk")
		http.Redirect(w, r, r.URL.RawQuery, http.StatusFound)
	})
	for target, want := range map[string]string{
		"/file":                          "host=1; site=1",
		"https://cdn.example.co.uk/file": "site=1",
		"http://cdn.example.co.uk/file":  "",
		"https://other.co.uk/file":       "",
	} {
		if got := text(c.Get(t.Context(), Request{URL: "https://www.example.co.uk/login?" + target})); got != want {
			t.Errorf("%s got the cookies %q, want %q", target, got, want)
		}
	}
	if got := text(c.Get(t.Context(), Request{URL: "https://www.example.co.uk/file"})); got != "" {
		t.Errorf("another download got the cookies %q", got)
	}
}

func TestChecksum(t *testing.T) {
	c := newClient(t, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.URL.Path) })
	pin := fmt.Sprintf("#sha256=%x", sha256.Sum256([]byte("/right")))
	if got := text(c.Get(t.Context(), Request{URL: "https://a.test/right" + pin})); got != "/right" {
		t.Errorf("got %q", got)
	}
	if _, err := c.Get(t.Context(), Request{URL: "https://a.test/wrong" + pin}); !errors.Is(err, ErrChecksum) {
		t.Errorf("got %v", err)
	}
}

func TestPrefetcherKeepsOrder(t *testing.T) {
	c := newClient(t, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.URL.RawQuery) })
	var requests []Request
	for i := range 40 {
		requests = append(requests, Request{URL: fmt.Sprint("https://a.test/?", i)})
	}
	p := c.Start(t.Context(), requests)
	defer p.Close()
	for _, r := range requests {
		if got := text(p.Next(t.Context(), nil)); !strings.HasSuffix(r.URL, "?"+got) {
			t.Errorf("got %q for %s", got, r.URL)
		}
	}
}

func TestCovers(t *testing.T) {
	u, _ := url.Parse("https://A.test:443/dir/sub/../file")
	for uri, want := range map[string]bool{
		"a.test": true, "http://a.test/dir/": true, "https://a.test/dir": true,
		"a.test/di": false, "a.test/dir/sub": false, "a.test:8443": false, "test": false,
	} {
		if got := covers(uri, u); got != want {
			t.Errorf("%s: got %v", uri, got)
		}
	}
}
