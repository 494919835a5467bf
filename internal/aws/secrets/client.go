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

// The variables that name other endpoints than the region's.
const (
	ssmEndpointVariable            = "AWS_ENDPOINT_URL_SSM"
	secretsManagerEndpointVariable = "AWS_ENDPOINT_URL_SECRETS_MANAGER"
)

// parallel is kept low, since a whole fleet shares one quota of requests.
const parallel = 4

// Client reads secrets.
type Client struct {
	// Signer's region is that of the objects that don't name one.
	Signer    cfn.Signer
	Transport http.RoundTripper
	Instance  *imds.Client
	Log       logrus.FieldLogger
}

type results = map[secretref.Object]secret.Result

// Read is a [secret.Source]. An object that AWS refuses has that as its result; any other failure ends the whole.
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
	if home := awsname.Name(c.Signer.Region); home != awsname.Name(c.regionOf(first)) {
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
	// One name is enough to have a whole batch refused, and the user needs to know which.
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
