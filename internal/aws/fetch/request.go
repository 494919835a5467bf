package fetch

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"

	"example.com/cfn-bootstrap/internal/aws/s3"
	"example.com/cfn-bootstrap/internal/retry"
	"example.com/cfn-bootstrap/internal/text/weburl"
	"example.com/cfn-bootstrap/internal/transport"
)

const maxRedirects = 30

// open requests u and follows redirects. It returns the successful response, and the final URL.
// Credentials are chosen afresh for each hop. Every hop's request has the given headers.
func (d *download) open(ctx context.Context, u *url.URL, header http.Header) (*http.Response, *url.URL, error) {
	for range maxRedirects {
		resp, err := d.openHop(ctx, u, header)
		if err != nil || resp.StatusCode/100 == 2 {
			return resp, u, err
		}
		_ = resp.Body.Close()
		u, err = redirectTarget(resp)
		if err != nil || u.Scheme == "s3" {
			return nil, nil, errors.New("redirected to something that is not an http or https URL")
		}
	}
	return nil, nil, fmt.Errorf("more than %d redirects", maxRedirects)
}

func (d *download) openHop(ctx context.Context, u *url.URL, header http.Header) (*http.Response, error) {
	if object, ok := d.endpoints.Parse(u); ok && !object.Presigned() {
		return d.openS3(ctx, u, object, header)
	}
	return d.openWeb(ctx, u, header)
}

func redirectTarget(resp *http.Response) (*url.URL, error) {
	next, err := resp.Location()
	if err != nil {
		return nil, err
	}
	return weburl.Parse(next.String())
}

// isContentOrRedirect reports whether resp has content, or says where that is.
func isContentOrRedirect(resp *http.Response) bool {
	switch resp.StatusCode {
	case http.StatusMovedPermanently, http.StatusFound, http.StatusSeeOther,
		http.StatusTemporaryRedirect, http.StatusPermanentRedirect:
		return resp.Header.Get("Location") != ""
	}
	return resp.StatusCode/100 == 2
}

func (d *download) openWeb(ctx context.Context, u *url.URL, header http.Header) (*http.Response, error) {
	req := plainRequest(ctx, u)
	basic, hasBasic := d.basicEntry(u)
	if hasBasic {
		resolved, err := d.withSecrets(ctx, basic)
		if err != nil {
			return nil, err
		}
		req.SetBasicAuth(resolved.Username.V, resolved.Password.V)
	}
	for _, cookie := range d.cookies.Cookies(u) {
		req.AddCookie(cookie)
	}
	resp, err := d.send(req, header)
	if err != nil {
		return nil, err
	}
	d.cookies.SetCookies(u, resp.Cookies())
	if isContentOrRedirect(resp) {
		return resp, nil
	}
	defer resp.Body.Close()
	refusal := &s3.Error{Status: resp.StatusCode}
	_, presigned := d.endpoints.Parse(u)
	if presigned {
		refusal = s3.ReadError(resp)
	}
	switch {
	case refusal.Temporary():
		return nil, refusal.Retry()
	case refusal.Status != http.StatusUnauthorized && refusal.Status != http.StatusForbidden:
		return nil, refusal
	case presigned:
		return nil, fmt.Errorf("%w; signed by whoever presigned the URL, which may have expired", refusal)
	case hasBasic:
		return nil, fmt.Errorf("%w; sent the password of Authentication entry %q", refusal, basic.Name)
	case u.User != nil:
		return nil, fmt.Errorf("%w; sent the password in the URL", refusal)
	case u.RawQuery != "":
		return nil, fmt.Errorf("%w; sent no credentials, as no Authentication entry matches %s; "+
			"if the URL is signed, it may have expired", refusal, u.Host)
	}
	return nil, fmt.Errorf("%w; sent no credentials, as no Authentication entry matches %s", refusal, u.Host)
}

func plainRequest(ctx context.Context, u *url.URL) *http.Request {
	req := (&http.Request{Method: http.MethodGet, URL: u, Header: http.Header{}}).WithContext(ctx)
	if u.User != nil {
		password, _ := u.User.Password()
		req.SetBasicAuth(u.User.Username(), password)
	}
	return req
}

func (c *Client) send(req *http.Request, header http.Header) (*http.Response, error) {
	maps.Copy(req.Header, header)
	req.Header.Set("User-Agent", "cfn-bootstrap")
	req.Header.Set("Accept", "*/*")
	route := c.Direct
	_, proxied := c.needsProxy.Load(req.URL.Host)
	if proxied {
		route = c.Proxied
	}
	resp, err := route.RoundTrip(req)
	if !proxied && c.Proxied != nil && transport.CannotConnect(err) {
		c.Log.Infof("Cannot connect to %s directly; trying the proxy", req.URL.Host)
		if resp, err = c.Proxied.RoundTrip(req); err == nil {
			c.needsProxy.Store(req.URL.Host, true)
		}
	}
	if err != nil {
		return nil, retry.Again(transport.Explain(err))
	}
	return resp, nil
}
