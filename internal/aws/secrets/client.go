// Package secrets reads values from Parameter Store and Secrets Manager.
package secrets

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"sync"

	"github.com/sirupsen/logrus"
	"golang.org/x/sync/errgroup"

	"example.com/cfn-bootstrap/internal/aws/cfn"
	"example.com/cfn-bootstrap/internal/aws/imds"
	"example.com/cfn-bootstrap/internal/guard"
	"example.com/cfn-bootstrap/internal/secret"
	"example.com/cfn-bootstrap/internal/text/awsname"
	"example.com/cfn-bootstrap/internal/text/secretref"
)

// The environment variables that override the region's endpoints.
const (
	ssmEndpointVariable            = "AWS_ENDPOINT_URL_SSM"
	secretsManagerEndpointVariable = "AWS_ENDPOINT_URL_SECRETS_MANAGER"
)

// parallel is the number of concurrent requests. It is low because a whole fleet shares one request quota.
const parallel = 4

// Client reads secrets.
type Client struct {
	// Signer signs the requests. Its region is used for objects that don't name one.
	Signer    cfn.Signer
	Transport http.RoundTripper
	Instance  *imds.Client
	Log       logrus.FieldLogger
}

type results = map[secretref.Object]secret.Result

// Read implements [secret.Source]. If AWS refuses an object, the error goes in that object's result. Any other failure
// fails the whole read.
func (c *Client) Read(ctx context.Context, objects []secretref.Object) (map[secretref.Object]secret.Result, error) {
	var mu sync.Mutex
	all := results{}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallel)
	for _, batch := range batches(objects) {
		group.Go(func() error {
			return guard.Call(func() error {
				found, err := c.readBatch(ctx, batch)
				mu.Lock()
				defer mu.Unlock()
				maps.Copy(all, found)
				return err
			})
		})
	}
	err := group.Wait()
	return all, err
}

func (c *Client) readBatch(ctx context.Context, batch []secretref.Object) (results, error) {
	first := batch[0]
	if home := awsname.PartitionName(c.Signer.Region); home != awsname.PartitionName(c.regionOf(first)) {
		err := fmt.Errorf("credentials for %s work only in the partition %s", c.Signer.Region, home)
		return failAll(batch, err), nil
	}
	read := c.getParameters
	if first.Service == secretref.SecretsManager {
		read = c.getSecretValue
	}
	found, err := read(ctx, batch)
	if !isRefusal(err) {
		return found, err
	}
	if len(batch) == 1 {
		return failAll(batch, err), nil
	}
	// One bad name gets the whole batch refused. Read the objects one at a time, to tell the user which it is.
	found = results{}
	for _, object := range batch {
		one, err := c.readBatch(ctx, []secretref.Object{object})
		if err != nil {
			return nil, err
		}
		maps.Copy(found, one)
	}
	return found, nil
}

func failAll(batch []secretref.Object, err error) results {
	failed := results{}
	for _, object := range batch {
		failed[object] = secret.Result{Err: err}
	}
	return failed
}

func (c *Client) regionOf(o secretref.Object) string { return cmp.Or(o.Region, c.Signer.Region) }
