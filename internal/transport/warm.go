package transport

import (
	"cmp"
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/url"
	"time"
)

// warmTime is how long a connection that was made ahead is trusted to be still open.
const warmTime = 5 * time.Second

// warmConn is a connection that is being made before its request.
type warmConn struct {
	address string
	started time.Time
	// ready gets the connection, or nil if it failed: the request will then find out why for itself.
	ready chan net.Conn
}

// Warm starts to connect to u's host, so that the handshake overlaps whatever the request still waits for.
func (t *Transport) Warm(ctx context.Context, u *url.URL) {
	if proxy, err := t.proxy(&http.Request{URL: u}); err != nil || proxy != nil || u.Scheme != "https" {
		return
	}
	w := &warmConn{net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "443")), time.Now(), make(chan net.Conn, 1)}
	if !t.warm.CompareAndSwap(nil, w) {
		return
	}
	go func() {
		defer close(w.ready)
		ctx, cancel := context.WithTimeout(ctx, warmTime)
		defer cancel()
		if _, err := t.names.settle(ctx, u.Hostname()); err != nil {
			return
		}
		conn, err := t.dialWatched(ctx, "tcp", w.address)
		if err != nil {
			return
		}
		if secured := tls.Client(conn, tlsConfig(u.Hostname())); secured.HandshakeContext(ctx) == nil {
			w.ready <- secured
			return
		}
		_ = conn.Close()
	}()
}

// takeWarm returns the connection that was made ahead for address, or nil. Any other is closed.
func (t *Transport) takeWarm(address string) net.Conn {
	w := t.warm.Swap(nil)
	if w == nil {
		return nil
	}
	if w.address == address && time.Since(w.started) < warmTime {
		return <-w.ready
	}
	go func() {
		if conn := <-w.ready; conn != nil {
			_ = conn.Close()
		}
	}()
	return nil
}
