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

// namedEntry returns the Authentication entry that the request names, if there is one.
func (d *download) namedEntry() (initconfig.Authentication, bool) {
	for _, entry := range d.Authentication {
		if entry.Name == d.request.Authentication && d.request.Authentication != "" {
			return entry, true
		}
	}
	return initconfig.Authentication{}, false
}

// bucketEntry returns the Authentication entry for a bucket. The entry that the request names is used only if
// inTemplate is true: the bucket is the one in the template's URL, and not one that a redirect chose.
func (d *download) bucketEntry(bucket string, inTemplate bool) (initconfig.Authentication, bool) {
	if entry, ok := d.namedEntry(); ok && entry.S3 && inTemplate {
		return entry, true
	}
	for _, entry := range slices.Backward(d.Authentication) { // the last one wins
		if slices.ContainsFunc(entry.Buckets, func(b initconfig.Value[string]) bool { return b.V == bucket }) {
			return entry, true
		}
	}
	return initconfig.Authentication{}, false
}

// bucketKeys returns the credentials for a bucket, which are empty if it has no Authentication entry.
// Their Source says where they came from, for messages.
func (d *download) bucketKeys(ctx context.Context, bucket string, inTemplate bool) (aws.Credentials, error) {
	entry, ok := d.bucketEntry(bucket, inTemplate)
	if !ok {
		return aws.Credentials{}, nil
	}
	entry, err := d.withSecrets(ctx, entry)
	if err != nil {
		return aws.Credentials{}, err
	}
	if entry.AccessKeyID.Set && entry.SecretKey.Set {
		return aws.Credentials{
			AccessKeyID:     entry.AccessKeyID.V,
			SecretAccessKey: entry.SecretKey.V,
			Source:          fmt.Sprintf("the keys of Authentication entry %q", entry.Name),
		}, nil
	}
	keys, err := d.Instance.Role(ctx, entry.RoleName.V)
	if err != nil {
		return keys, fmt.Errorf("the roleName of Authentication entry %q: %w", entry.Name, err)
	}
	return keys, nil
}

// basicEntry returns the basic Authentication entry for u, which is the download's URL or the target of a redirect.
// It returns none after a redirect from https to http.
func (d *download) basicEntry(u *url.URL) (initconfig.Authentication, bool) {
	var best initconfig.Authentication
	if d.url.Scheme == "https" && u.Scheme != "https" {
		return best, false
	}
	if entry, ok := d.namedEntry(); ok && !entry.S3 && strings.EqualFold(u.Host, d.url.Host) {
		return entry, true
	}
	longest := 0
	for _, entry := range d.Authentication {
		for _, uri := range entry.URIs {
			if len(uri.V) >= longest && covers(uri.V, u) {
				best = entry
				longest = len(uri.V)
			}
		}
	}
	return best, longest > 0
}

// covers reports whether u is at or below uri: a host name, with or without a scheme and a path.
func covers(uri string, u *url.URL) bool {
	if !strings.Contains(uri, "://") {
		uri = u.Scheme + "://" + uri
	}
	prefix, err := url.Parse(uri)
	if err != nil || !strings.EqualFold(hostOf(prefix), hostOf(u)) {
		return false
	}
	if prefix.Scheme != u.Scheme && u.Scheme != "https" {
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
