package transport

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"example.com/cfn-bootstrap/internal/fakeaws"
)

func clearEnvironment(t *testing.T) {
	for _, name := range []string{
		"REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "AWS_CA_BUNDLE", "http_proxy", "https_proxy", "all_proxy", "no_proxy",
	} {
		t.Setenv(name, "")
		t.Setenv(strings.ToUpper(name), "")
	}
	for _, name := range []string{"CA_OVERRIDE", "SSL_CERT_FILE", "SSL_CERT_DIR"} {
		t.Setenv(name, "/no/such/file")
	}
}

func get(rt http.RoundTripper, address string) (string, error) {
	resp, err := Client(rt).Get(address)
	if err != nil {
		return "", Explain(err)
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	return string(body), err
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func writeFile(t *testing.T, path, text string) {
	t.Helper()
	check(t, os.WriteFile(path, []byte(text), 0o644))
}

// dialling returns a transport that connects to address, whatever host is requested.
func dialling(address string) *Transport {
	rt := FromEnvironment()
	rt.dial = func(context.Context, string, string) (net.Conn, error) { return net.Dial("tcp", address) }
	return rt
}

func TestTrust(t *testing.T) {
	clearEnvironment(t)
	server, err := fakeaws.Start()
	check(t, err)
	defer server.Close()
	rt := dialling(server.TLS)
	expect := func(what, address, want string) {
		t.Helper()
		if _, err := get(rt, address); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %q", what, err, want)
		}
	}
	const site = "https://files.example.test/"
	dir := t.TempDir()
	trusted := filepath.Join(dir, "ca.pem")
	t.Setenv("SSL_CERT_DIR", dir)
	expect("before the CA is there", site, "unknown authority")

	// The request that finds the new CA still has its body.
	writeFile(t, trusted, "\uFEFF"+strings.ReplaceAll(string(server.CA()), "\n", "\r\n"))
	req, err := http.NewRequest(http.MethodPut, fakeaws.HandleURL("a"), io.NopCloser(strings.NewReader("body")))
	check(t, err)
	resp, err := rt.RoundTrip(req)
	check(t, err)
	defer resp.Body.Close()
	if got := server.Signals(); !slices.Equal(got, []string{"body"}) {
		t.Errorf("the server got %q", got)
	}
	expect("by its address", "https://127.0.0.1/", "<nil>")
	expect("by another address", "https://127.0.0.2/", "not 127.0.0.2")

	empty := filepath.Join(t.TempDir(), "empty.pem")
	writeFile(t, empty, "")
	t.Setenv("CA_OVERRIDE", empty)
	rt.CloseIdleConnections()
	expect("with an override that lacks it", site, "those in "+empty)
	t.Setenv("AWS_CA_BUNDLE", trusted)
	expect("with a variable that has it", site, "<nil>")
	t.Setenv("REQUESTS_CA_BUNDLE", "/no/such/bundle")
	rt.CloseIdleConnections()
	expect("with a variable that names nothing", site, "REQUESTS_CA_BUNDLE")
}

func TestProxyChoice(t *testing.T) {
	clearEnvironment(t)
	t.Setenv("HTTPS_PROXY", "upper:1")
	t.Setenv("https_proxy", "lower:1")
	t.Setenv("ALL_PROXY", "all:1")
	t.Setenv("NO_PROXY", "localhost, .internal.test")
	flagged, _ := FromEnvironment().Via(Proxies{HTTPS: "u:p@flag:1"})
	for _, c := range []struct {
		rt            *Transport
		address, want string
	}{
		{FromEnvironment(), "https://a.test", "http://lower:1"},
		{FromEnvironment(), "http://a.test", "http://all:1"},
		{FromEnvironment(), "https://a.internal.test", "<nil>"},
		{FromEnvironment(), "https://internal.test", "<nil>"},
		{FromEnvironment(), "https://notinternal.test", "http://lower:1"},
		{flagged, "https://a.test", "http://u:p@flag:1"},
	} {
		u, _ := url.Parse(c.address)
		if got, err := c.rt.proxy(&http.Request{URL: u}); err != nil || fmt.Sprint(got) != c.want {
			t.Errorf("%s: got %v, %v; want %s", c.address, got, err, c.want)
		}
	}
}

func TestOnlyAStallEndsASlowReply(t *testing.T) {
	clearEnvironment(t)
	for pause, want := range map[time.Duration]string{59 * time.Second: "xxxxx", 61 * time.Second: ""} {
		synctest.Test(t, func(t *testing.T) {
			rt := FromEnvironment()
			near, far := net.Pipe()
			rt.dial = func(context.Context, string, string) (net.Conn, error) { return near, nil }
			go func() {
				_, _ = far.Read(make([]byte, 4096))
				fmt.Fprint(far, "HTTP/1.1 200 OK\r\nContent-Length: 5\r\nConnection: close\r\n\r\n")
				for range 5 {
					time.Sleep(pause)
					fmt.Fprint(far, "x")
				}
			}()
			if got, err := get(rt, "http://127.0.0.1/"); got != want || (err == nil) != (want != "") {
				t.Errorf("with pauses of %v: %q, %v", pause, got, err)
			}
			time.Sleep(time.Hour)
		})
	}
}

// resolving returns a transport that has resolver files of its own, and takes dialTime to fail to connect.
func resolving(t *testing.T, dialTime time.Duration) *Transport {
	dir := t.TempDir()
	rt := FromEnvironment()
	rt.resolver = &resolverFiles{hostsPath: filepath.Join(dir, "hosts"), confPath: filepath.Join(dir, "resolv.conf")}
	rt.dial = func(context.Context, string, string) (net.Conn, error) {
		time.Sleep(dialTime)
		return nil, net.ErrClosed
	}
	return rt
}

func expectRequestTime(t *testing.T, rt *Transport, host string, want time.Duration) {
	t.Helper()
	start := time.Now()
	if _, err := get(rt, "http://"+host); !errors.Is(err, net.ErrClosed) || time.Since(start) != want {
		t.Errorf("%s took %v, want %v: %v", host, time.Since(start), want, err)
	}
}

func TestOnlyChangedNamesWait(t *testing.T) {
	clearEnvironment(t)
	synctest.Test(t, func(t *testing.T) {
		rt := resolving(t, 0)
		expectRequestTime(t, rt, "a.test", 0)
		writeFile(t, rt.resolver.hostsPath, "127.0.0.2 B.test\n")
		expectRequestTime(t, rt, "a.test", 0)
		expectRequestTime(t, rt, "b.test", resolverCacheTime)
		expectRequestTime(t, rt, "b.test", 0)
		writeFile(t, rt.resolver.confPath, "nameserver 127.0.0.1\n")
		expectRequestTime(t, rt, "127.0.0.1", 0)
		expectRequestTime(t, rt, "a.test", resolverCacheTime)
	})
}

// On a busy host, Go reads its files well after the request has begun.
func TestAChangedNameWaitsFromTheLastLookup(t *testing.T) {
	clearEnvironment(t)
	synctest.Test(t, func(t *testing.T) {
		const dialTime = time.Second
		rt := resolving(t, dialTime)
		expectRequestTime(t, rt, "a.test", dialTime)
		writeFile(t, rt.resolver.hostsPath, "127.0.0.2 b.test\n")
		expectRequestTime(t, rt, "b.test", resolverCacheTime+dialTime)
	})
}

func TestNothingWaitsIfOnlyAddressesWereDialled(t *testing.T) {
	clearEnvironment(t)
	synctest.Test(t, func(t *testing.T) {
		rt := resolving(t, 0)
		expectRequestTime(t, rt, "127.0.0.1", 0)
		writeFile(t, rt.resolver.hostsPath, "127.0.0.2 b.test\n")
		expectRequestTime(t, rt, "b.test", 0)
	})
}

func TestAProxysPasswordMayHaveAnyCharacters(t *testing.T) {
	clearEnvironment(t)
	site := &http.Request{URL: &url.URL{Scheme: "https", Host: "a.test"}}
	for written, want := range map[string]string{
		"big@tiger#7": "big@tiger#7", "a/b?c": "a/b?c", "1#2": "1#2", "a:b c": "a:b c", "x://y": "x://y",
		"p%40ss": "p@ss", "100%": "100%",
	} {
		for _, scheme := range []string{"", "http://"} {
			text := scheme + "user:" + written + "@proxy.test:3128"
			t.Setenv("https_proxy", "")
			flagged, err := FromEnvironment().Via(Proxies{HTTPS: text})
			if err != nil {
				t.Fatal(err)
			}
			t.Setenv("https_proxy", text)
			for _, rt := range []*Transport{flagged, FromEnvironment()} {
				got, err := rt.proxy(site)
				if err != nil || got.String() != "http://"+url.UserPassword("user", want).String()+"@proxy.test:3128" {
					t.Errorf("%s: got %v, %v", text, got, err)
				}
			}
			if got := (Proxies{}).Passwords(); !slices.Equal(got, []string{written, want}) {
				t.Errorf("%s: the passwords to mask are %q", text, got)
			}
		}
	}
}
