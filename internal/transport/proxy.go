package transport

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"

	"golang.org/x/net/http/httpproxy"
)

var errBadProxy = errors.New("must look like [scheme://][user:password@]host:port")

// Proxies are the proxies given by flag or configuration. They override the proxies in the environment.
type Proxies struct{ HTTP, HTTPS string }

func (p Proxies) byScheme() (map[string]*url.URL, error) {
	parsed := map[string]*url.URL{}
	for scheme, proxy := range map[string]string{"http": p.HTTP, "https": p.HTTPS} {
		if proxy == "" {
			continue
		}
		u, err := parseProxy(proxy)
		if err != nil {
			return nil, fmt.Errorf("the %s proxy %w", scheme, err)
		}
		parsed[scheme] = u
	}
	return parsed, nil
}

// Passwords returns the passwords of p's proxies and of the environment's, for masking. Each is returned both as
// written and unescaped.
func (p Proxies) Passwords() []string {
	var passwords []string
	for _, proxy := range []string{p.HTTP, p.HTTPS, environmentProxy("http"), environmentProxy("https")} {
		if proxy == "" {
			continue
		}
		_, userInfo, _ := splitProxy(proxy)
		if _, password, _ := strings.Cut(userInfo, ":"); password != "" {
			passwords = append(passwords, password, unescape(password))
		}
	}
	return passwords
}

// parseProxy parses a proxy's address. The password may contain any characters, escaped or not. The error never quotes
// the address.
func parseProxy(proxy string) (*url.URL, error) {
	scheme, userInfo, address := splitProxy(proxy)
	u, err := url.Parse(cmp.Or(scheme, "http://") + address)
	if err != nil || u.Hostname() == "" {
		return nil, errBadProxy
	}
	if user, password, hasPassword := strings.Cut(userInfo, ":"); hasPassword {
		u.User = url.UserPassword(unescape(user), unescape(password))
	} else if user != "" {
		u.User = url.User(unescape(user))
	}
	return u, nil
}

// splitProxy splits a proxy's address at the last @. A URL parser would end the password at a /, ? or #, and mistake
// part of it for the host.
func splitProxy(proxy string) (scheme, userInfo, address string) {
	proxy = strings.TrimSpace(proxy)
	scheme = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9]*://`).FindString(proxy)
	rest := proxy[len(scheme):]
	at := strings.LastIndexByte(rest, '@')
	return scheme, rest[:max(at, 0)], rest[at+1:]
}

// unescape decodes percent escapes. If text has an invalid escape, it is returned unchanged.
func unescape(text string) string {
	if unescaped, err := url.PathUnescape(text); err == nil {
		return unescaped
	}
	return text
}

// getenv reads a proxy variable. It prefers the lower-case name, as Python and curl do. Go prefers the upper-case one.
func getenv(name string) string { return cmp.Or(os.Getenv(name), os.Getenv(strings.ToUpper(name))) }

func environmentProxy(scheme string) string {
	return cmp.Or(getenv(scheme+"_proxy"), getenv("all_proxy"))
}

// proxy chooses the proxy for a request. It implements [http.Transport.Proxy].
func (t *Transport) proxy(req *http.Request) (*url.URL, error) {
	if proxy, given := t.proxies[req.URL.Scheme]; given {
		return proxy, nil
	}
	text := environmentProxy(req.URL.Scheme)
	if text == "" || isExempt(req.URL) {
		return nil, nil //nolint:nilnil // net/http's way to say "no proxy"
	}
	proxy, err := parseProxy(text)
	if err != nil {
		return nil, fmt.Errorf("the %s proxy in the environment %w", req.URL.Scheme, err)
	}
	return proxy, nil
}

// isExempt reports whether u is on loopback or in NO_PROXY. As with Python, .example.com covers example.com too.
func isExempt(u *url.URL) bool {
	exempt := strings.Split(getenv("no_proxy"), ",")
	for i, entry := range exempt {
		exempt[i] = strings.TrimLeft(entry, " \t.")
	}
	const anyProxy = "proxy.invalid"
	config := httpproxy.Config{HTTPProxy: anyProxy, HTTPSProxy: anyProxy, NoProxy: strings.Join(exempt, ",")}
	proxy, _ := config.ProxyFunc()(u) // it fails only for CGI programs
	return proxy == nil
}
