package fetch

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"

	"example.com/cfn-bootstrap/internal/aws/s3"
	"example.com/cfn-bootstrap/internal/retry"
)

const maxRegionChanges = 2

// bucketID tells apart buckets of one name on different endpoints.
type bucketID struct{ name, fixedHost string }

// openS3 requests an object, and follows the bucket to its region. If S3 refuses an unsigned request, and the template
// itself named this bucket, openS3 tries again with the instance's role.
func (d *download) openS3(
	ctx context.Context, u *url.URL, object s3.Object, header http.Header,
) (*http.Response, error) {
	// A web server must not be able to use the instance's role, by redirecting to a bucket of its choosing.
	origin, fromS3 := d.endpoints.Parse(d.url)
	inTemplate := fromS3 && object.Bucket == origin.Bucket
	keys, err := d.bucketKeys(ctx, object.Bucket, inTemplate)
	if err != nil {
		return nil, err
	}
	if region := d.roleRegion.Load(); region != nil && inTemplate && !keys.HasKeys() {
		if keys, err = d.Instance.Role(ctx, ""); err != nil {
			return nil, err
		}
		object.Region = *region
	}
	bucket := bucketID{object.Bucket, object.FixedHost}
	if region, known := d.regions.Load(bucket); known && region != object.Region {
		object.Region = region.(string)
		u = object.URL()
	} else if u.Scheme == "s3" {
		object.Region = d.homeRegion(ctx)
		u = object.URL()
	}
	for changes := 0; ; {
		resp, err := d.sendS3(ctx, u, object, keys, header)
		if err != nil || isContentOrRedirect(resp) {
			return resp, err
		}
		refusal := s3.ReadError(resp)
		_ = resp.Body.Close()
		region, moved := refusal.Moved(object.Region)
		switch {
		case moved && changes < maxRegionChanges:
			changes++
			d.regions.Store(bucket, region)
			object.Region = region
			u = object.URL()
			continue
		case refusal.Temporary():
			return nil, refusal.Retry()
		case keys.HasKeys():
			return nil, d.signedRefusal(refusal, keys, object)
		}
		unsigned := fmt.Errorf("%w; the request was unsigned, as no Authentication entry lists bucket %q",
			refusal, object.Bucket)
		if !inTemplate {
			return nil, unsigned
		}
		keys, err = d.Instance.Role(ctx, "")
		if err != nil {
			return nil, fmt.Errorf("%w, and %w", unsigned, err)
		}
		d.Log.Infof("S3 refused an unsigned request to bucket %s; trying %s", object.Bucket, keys.Source)
		object.Region = cmp.Or(refusal.Region, object.Region)
		d.roleRegion.Store(new(object.Region))
	}
}

// homeRegion returns the region in which an s3:// URL is tried first, or "" for the global endpoint.
// This also fixes the partition, since S3 never redirects to another.
func (c *Client) homeRegion(ctx context.Context) string {
	if c.Region != "" {
		return c.Region
	}
	identity, err := c.Instance.Identity(ctx)
	if err != nil {
		c.Log.Debugf("Using S3's global endpoint: %v", err)
		return ""
	}
	return identity.Region
}

// sendS3 sends a signed request for o if there are keys, and otherwise an unsigned request for u.
func (c *Client) sendS3(
	ctx context.Context, u *url.URL, o s3.Object, keys aws.Credentials, header http.Header,
) (*http.Response, error) {
	if !keys.HasKeys() {
		return c.send(plainRequest(ctx, u), header)
	}
	req, err := o.Request(ctx, http.MethodGet, nil, keys)
	if err != nil {
		return nil, err
	}
	return c.send(req, header)
}

func (c *Client) signedRefusal(refusal *s3.Error, keys aws.Credentials, object s3.Object) error {
	err := fmt.Errorf("%w; signed with %s", refusal, keys.Source)
	stale := slices.Contains([]string{"ExpiredToken", "InvalidToken", "InvalidAccessKeyId"}, refusal.Code)
	switch {
	case keys.CanExpire && stale:
		c.Instance.ForgetRoles()
		return retry.Again(err)
	case refusal.Code == "AccessDenied":
		return fmt.Errorf("%w, which needs s3:GetObject on %s/%s, and kms:Decrypt if that is encrypted with KMS; "+
			"without s3:ListBucket, a missing object looks the same", err, object.Bucket, object.Key)
	}
	return err
}
