// Package s3 is a small S3 client. It parses S3's many URL forms, signs requests, and interprets S3's errors.
package s3

import (
	"cmp"
	"net"
	"net/url"
	"slices"
	"strings"

	"github.com/aws/smithy-go/encoding/httpbinding"

	"example.com/cfn-bootstrap/internal/text/awsname"
)

// Object identifies an S3 object, and the endpoint that its URL named.
type Object struct {
	Bucket, Key string
	// Region is empty if the endpoint doesn't name a region.
	Region string
	// FixedHost is the host to use whatever the region, such as a VPC endpoint. Empty means that the host is derived
	// from Region.
	FixedHost string

	query     string
	service   string // the endpoint's labels before the region: s3, s3-fips.dualstack, ...
	pathStyle bool
	condition struct{ header, value string }
}

// Parse returns the object that u names. It returns false unless u is an s3:// URL or its host is one of S3's. The
// check is strict, because AWS credentials are sent to these hosts, and anyone can name a load balancer "s3".
func Parse(u *url.URL) (Object, bool) {
	if u.Scheme == "s3" {
		return Object{Bucket: u.Host, Key: strings.TrimPrefix(u.Path, "/"), query: u.RawQuery, service: "s3"}, true
	}
	o := Object{service: "s3"}
	host := strings.TrimSuffix(strings.ToLower(u.Hostname()), ".")
	rest, ok := awsname.CutDomain(host)
	if !ok {
		return o, false
	}
	labels := strings.Split(rest, ".")
	pop := func(accept func(label string) bool) string {
		if len(labels) == 0 || !accept(labels[len(labels)-1]) {
			return ""
		}
		last := labels[len(labels)-1]
		labels = labels[:len(labels)-1]
		return last
	}
	oneOf := func(words ...string) func(string) bool {
		return func(s string) bool { return slices.Contains(words, s) }
	}

	private := pop(oneOf("vpce")) != ""
	o.Region = pop(awsname.IsRegion)
	dualStack := pop(oneOf("dualstack")) != ""
	service := pop(func(s string) bool { return strings.HasPrefix(s, "s3") })
	oldStyle := strings.TrimPrefix(strings.TrimPrefix(service, "s3-"), "fips-")
	switch {
	case private && service == "s3" && o.Region != "":
		id := pop(func(s string) bool { return strings.HasPrefix(s, "vpce-") })
		kind := pop(oneOf("bucket", "accesspoint"))
		if id == "" || kind == "" {
			return o, false
		}
		o.FixedHost = u.Host
	case private:
		return o, false
	case service == "s3", service == "s3-fips":
		o.service = service
	case service == "s3-accesspoint", service == "s3-accesspoint-fips", service == "s3-accelerate":
		o.FixedHost = u.Host
	case o.Region == "" && (service == "s3-external-1" || service == "s3-external-2"):
		o.Region = "us-east-1"
	case o.Region == "" && awsname.IsRegion(oldStyle):
		o.Region = oldStyle
		o.service = strings.TrimSuffix(service, "-"+oldStyle)
	default:
		return o, false
	}
	if dualStack {
		o.service += ".dualstack"
	}
	o.locate(u, strings.Join(labels, "."))
	return o, true
}

// ParseFolder returns the folder that text names, such as s3://bucket/prefix/. Its Key has no slash at either end.
func ParseFolder(text string) (Object, bool) {
	u, err := url.Parse(text)
	if err != nil {
		return Object{}, false
	}
	folder, ok := Parse(u)
	folder.Key = strings.Trim(folder.Key, "/")
	return folder, ok && folder.Bucket != ""
}

// Below returns the object called name in the folder o. With an empty name, the result's Key is the folder's prefix.
func (o Object) Below(name string) Object {
	if o.Key != "" {
		o.Key += "/"
	}
	o.Key += name
	return o
}

// Location returns the object's name as s3://bucket/key.
func (o Object) Location() string { return strings.TrimSuffix("s3://"+o.Bucket+"/"+o.Key, "/") }

// locate sets the bucket, key and query from an http or https URL. If hostBucket is empty, the bucket is the first
// element of the path.
func (o *Object) locate(u *url.URL, hostBucket string) {
	// S3 reads + as a space, and its console writes spaces that way. This can't fail: url.Parse has checked the
	// escapes.
	path, _ := url.QueryUnescape(cmp.Or(u.RawPath, u.EscapedPath()))
	o.Bucket = hostBucket
	o.Key = strings.TrimPrefix(path, "/")
	o.query = u.RawQuery
	o.pathStyle = hostBucket == ""
	if o.pathStyle {
		o.Bucket, o.Key, _ = strings.Cut(o.Key, "/")
	}
}

// URL returns the object's https URL in o.Region, on the same kind of endpoint as the URL that it was parsed from.
func (o Object) URL() *url.URL {
	u := &url.URL{Scheme: "https", Host: o.service + ".amazonaws.com", Path: "/" + o.Key, RawQuery: o.query}
	if o.Region != "" {
		u.Host = o.service + "." + o.Region + "." + awsname.Domain(o.Region)
	}
	// S3's wildcard certificates cover only one label, so a bucket name with dots must go in the path.
	inPath := o.pathStyle || strings.Trim(o.Bucket, "abcdefghijklmnopqrstuvwxyz0123456789-") != ""
	switch {
	case o.FixedHost != "":
		u.Host = o.FixedHost
		inPath = o.pathStyle
		if host, port, err := net.SplitHostPort(u.Host); err == nil && port == "80" {
			u.Host = host
		}
	case !inPath:
		u.Host = o.Bucket + "." + u.Host
	}
	if inPath {
		u.Path = "/" + o.Bucket + u.Path
	}
	u.RawPath = httpbinding.EscapePath(u.Path, false)
	return u
}

// Presigned reports whether the URL carries its own signature.
func (o Object) Presigned() bool {
	query, _ := url.ParseQuery(o.query) // what does parse is enough
	return query.Has("X-Amz-Signature") || query.Has("Signature")
}
