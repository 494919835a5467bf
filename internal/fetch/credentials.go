package fetch

import (
	"context"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"

	"example.com/cfn-bootstrap/initconfig"
)

// named returns the entry that a file asks for, or nil.
func (c *Client) named(name string) *initconfig.Authentication {
	i := slices.IndexFunc(c.Authentication, func(a initconfig.Authentication) bool { return a.Name == name })
	if i < 0 || name == "" {
		return nil
	}
	return &c.Authentication[i]
}

// keysFor returns the keys for a bucket, or none. Their Source says whose they are.
func (c *Client) keysFor(ctx context.Context, bucket, name string, asked bool) (aws.Credentials, error) {
	entry := c.named(name)
	if entry == nil || !entry.S3 || !asked {
		entry = nil
		for i, a := range c.Authentication { // the last one wins
			if slices.ContainsFunc(a.Buckets, func(b initconfig.Value[string]) bool { return b.V == bucket }) {
				entry = &c.Authentication[i]
			}
		}
	}
	switch {
	case entry == nil:
		return aws.Credentials{}, nil
	case entry.AccessKeyID.Set && entry.SecretKey.Set:
		source := fmt.Sprintf("the keys of Authentication entry %q", entry.Name)
		return aws.Credentials{AccessKeyID: entry.AccessKeyID.V, SecretAccessKey: entry.SecretKey.V, Source: source}, nil
	}
	keys, err := c.Instance.Role(ctx, entry.RoleName.V)
	if err != nil {
		err = fmt.Errorf("the roleName of Authentication entry %q: %w", entry.Name, err)
	}
	return keys, err
}

// basicFor returns the basic credentials for u, which is first or where that led.
func (c *Client) basicFor(u, first *url.URL, name string) *initconfig.Authentication {
	if first.Scheme == "https" && u.Scheme != "https" {
		return nil
	}
	if entry := c.named(name); entry != nil && !entry.S3 && strings.EqualFold(u.Host, first.Host) {
		return entry
	}
	var best *initconfig.Authentication
	longest := 0
	for i, a := range c.Authentication {
		for _, uri := range a.URIs {
			if len(uri.V) >= longest && covers(uri.V, u) {
				best, longest = &c.Authentication[i], len(uri.V)
			}
		}
	}
	return best
}

// covers reports whether u is at or below uri: a host name, with or without a scheme and a path.
func covers(uri string, u *url.URL) bool {
	if !strings.Contains(uri, "://") {
		uri = u.Scheme + "://" + uri
	}
	prefix, err := url.Parse(uri)
	if err != nil || prefix.Scheme != u.Scheme && u.Scheme != "https" || !strings.EqualFold(hostOf(prefix), hostOf(u)) {
		return false
	}
	return strings.HasPrefix(path.Clean("/"+u.Path)+"/", strings.TrimSuffix(prefix.Path, "/")+"/")
}

// hostOf returns the host, with its port unless that is the scheme's own.
func hostOf(u *url.URL) string {
	if u.Scheme == "https" {
		return strings.TrimSuffix(u.Host, ":443")
	}
	return strings.TrimSuffix(u.Host, ":80")
}
