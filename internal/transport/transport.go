// Package transport is the HTTP transport for the helpers' requests. It handles proxies, trusted certificate
// authorities and stalled connections. The TLS settings are in the godebug block of go.mod, so that they apply to the
// SDK's own clients too.
package transport

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"time"
)

const (
	connectTimeout = 10 * time.Second
	stallTimeout   = 60 * time.Second
	// MaxParallel is how many requests the downloads make at once, and so how many connections are kept for reuse.
	MaxParallel = 16
)

// Transport is an [http.RoundTripper] that notices when an earlier step has added a certificate authority or changed
// name resolution. It is safe for concurrent use. Create one with [FromEnvironment].
type Transport struct {
	proxies  map[string]*url.URL // by scheme
	dial     func(ctx context.Context, network, address string) (net.Conn, error)
	trust    *trustStore
	resolver *resolverFiles
	// resolverVersion is the version of the resolver's files when the open connections were made.
	resolverVersion atomic.Int64

	mu sync.Mutex
	// inner is replaced when the trusted roots change, because an [http.Transport]'s roots can't be changed.
	inner *http.Transport
}

// FromEnvironment returns a transport that uses the environment's proxies.
func FromEnvironment() *Transport {
	return &Transport{
		dial:     (&net.Dialer{Timeout: connectTimeout}).DialContext,
		trust:    &trustStore{},
		resolver: &resolverFiles{hostsPath: "/etc/hosts", confPath: "/etc/resolv.conf"},
	}
}

// Via returns a transport that uses the given proxies, and the environment's for any that is empty. It shares t's
// trusted roots and resolver state. It returns an error if a proxy's address is malformed.
func (t *Transport) Via(proxies Proxies) (*Transport, error) {
	parsed, err := proxies.byScheme()
	if err != nil {
		return nil, err
	}
	return &Transport{proxies: parsed, dial: t.dial, trust: t.trust, resolver: t.resolver}, nil
}

// Client returns a client that does not follow redirects, so that credentials are never sent on by accident.
func Client(t http.RoundTripper) *http.Client {
	return &http.Client{
		Transport:     t,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// PreloadRoots starts reading the trusted authorities in the background, so that the first request need not wait.
func (t *Transport) PreloadRoots() {
	go func() { _, _ = t.trust.load() }() // the request will report an error
}

// RoundTrip implements [http.RoundTripper]. It holds the request's body in memory.
func (t *Transport) RoundTrip(req *http.Request) (*http.Response, error) {
	body, err := readBody(req)
	if err != nil {
		return nil, err
	}
	version, err := t.resolver.waitUntilCurrent(req.Context(), req.URL.Hostname())
	if err != nil {
		return nil, err
	}
	if before := t.resolverVersion.Swap(version); before != version {
		t.closeIdle()
	}
	proxy, err := t.proxy(req)
	if err != nil {
		return nil, err
	}
	if req.URL.Scheme != "https" && (proxy == nil || proxy.Scheme != "https") {
		return t.anyInner().RoundTrip(withBody(req, body))
	}
	return t.roundTripTLS(req, body)
}

// roundTripTLS sends the request. If certificate verification fails, it reloads the roots and tries once more, since an
// earlier step may have added a CA. That is safe because nothing has been sent yet.
func (t *Transport) roundTripTLS(req *http.Request, body []byte) (*http.Response, error) {
	trusted, err := t.trust.load()
	if err != nil {
		return nil, err
	}
	resp, err := t.innerWith(trusted.pool).RoundTrip(withBody(req, body))
	if _, unverified := errors.AsType[*tls.CertificateVerificationError](err); !unverified {
		return resp, err
	}
	trusted, err = t.trust.reload(trusted)
	if err != nil {
		return nil, err
	}
	resp, err = t.innerWith(trusted.pool).RoundTrip(withBody(req, body))
	if _, unknown := errors.AsType[x509.UnknownAuthorityError](err); unknown {
		return nil, fmt.Errorf("%w (the trusted authorities are those in %s)", err, trusted.source)
	}
	return resp, err
}

func readBody(req *http.Request) ([]byte, error) {
	if req.Body == nil {
		return []byte{}, nil
	}
	defer req.Body.Close()
	return io.ReadAll(req.Body)
}

func withBody(req *http.Request, body []byte) *http.Request {
	req = req.Clone(req.Context())
	req.Body = http.NoBody
	if len(body) > 0 {
		req.Body = io.NopCloser(bytes.NewReader(body))
	}
	return req
}

// CloseIdleConnections closes idle connections and drops the cached roots, which a daemon doesn't need between polls.
// The next request reads the roots again.
func (t *Transport) CloseIdleConnections() {
	t.closeIdle()
	t.trust.forget()
}

func (t *Transport) closeIdle() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.inner != nil {
		t.inner.CloseIdleConnections()
	}
	t.inner = nil
}

// anyInner returns a transport for a request without TLS, which need not wait for the roots to be read.
func (t *Transport) anyInner() *http.Transport {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.inner == nil {
		t.inner = t.newInner(x509.NewCertPool())
	}
	return t.inner
}

func (t *Transport) innerWith(pool *x509.CertPool) *http.Transport {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.inner == nil || t.inner.TLSClientConfig.RootCAs != pool {
		t.inner = t.newInner(pool) // the old one's connections time out
	}
	return t.inner
}

func (t *Transport) newInner(pool *x509.CertPool) *http.Transport {
	return &http.Transport{
		Proxy: t.proxy,
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := t.dial(ctx, network, address)
			t.resolver.dialled(address)
			if err != nil {
				return nil, err
			}
			return stallTimeoutConn{conn}, nil
		},
		TLSClientConfig:     &tls.Config{RootCAs: pool, MinVersion: tls.VersionTLS12},
		DisableCompression:  true,
		MaxIdleConnsPerHost: MaxParallel,
		IdleConnTimeout:     stallTimeout / 2,
	}
}

// stallTimeoutConn fails once nothing has moved for a while. A limit on the whole request would cut off
// large downloads.
type stallTimeoutConn struct{ net.Conn }

func (c stallTimeoutConn) Read(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(stallTimeout))
	return c.Conn.Read(p)
}

func (c stallTimeoutConn) Write(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(stallTimeout))
	return c.Conn.Write(p)
}
