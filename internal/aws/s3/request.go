package s3

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
)

// Request returns a signed request for the object.
func (o Object) Request(ctx context.Context, method string, body []byte, keys aws.Credentials) (*http.Request, error) {
	req, err := http.NewRequestWithContext(ctx, method, o.URL().String(), bytes.NewReader(body))
	if err != nil {
		return nil, fmt.Errorf("%q is not a bucket's name", o.Bucket)
	}
	sum := sha256.Sum256(body)
	hash := hex.EncodeToString(sum[:])
	req.Header.Set("X-Amz-Content-Sha256", hash)
	if o.condition.header != "" {
		req.Header.Set(o.condition.header, o.condition.value)
	}
	signer := v4.NewSigner(func(o *v4.SignerOptions) { o.DisableURIPathEscaping = true })
	return req, signer.SignHTTP(ctx, keys, req, hash, "s3", cmp.Or(o.Region, "us-east-1"), time.Now())
}
