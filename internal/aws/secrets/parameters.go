package secrets

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/ssm/types"

	"example.com/cfn-bootstrap/internal/aws/sdkcall"
	"example.com/cfn-bootstrap/internal/secret"
	"example.com/cfn-bootstrap/internal/text/secretref"
	"example.com/cfn-bootstrap/internal/transport"
)

// maxNames is the most names that one GetParameters call accepts.
const maxNames = 10

// batches groups objects into requests. Each Secrets Manager secret gets its own request, because BatchGetSecretValue
// can't choose a version, and would need a permission on every resource.
func batches(objects []secretref.Object) [][]secretref.Object {
	var all [][]secretref.Object
	for _, o := range objects {
		// Results are matched to objects by name, so a batch must not have two forms or versions of one parameter.
		clashes := func(other secretref.Object) bool {
			return other.Service != secretref.SSM || other.Region != o.Region || pathOf(other.ID) == pathOf(o.ID)
		}
		i := slices.IndexFunc(all, func(batch []secretref.Object) bool {
			return o.Service == secretref.SSM && len(batch) < maxNames && !slices.ContainsFunc(batch, clashes)
		})
		if i < 0 {
			all = append(all, []secretref.Object{o})
		} else {
			all[i] = append(all[i], o)
		}
	}
	return all
}

// pathOf reduces a parameter's name or ARN to its bare path, without a leading slash or a version.
func pathOf(name string) string {
	if _, path, isARN := strings.Cut(name, ":parameter/"); isARN {
		name = path
	}
	name, _, _ = strings.Cut(name, ":")
	return strings.TrimPrefix(name, "/")
}

// selector returns the name to request: NAME, or NAME:VERSION.
func selector(o secretref.Object) string { return strings.TrimSuffix(o.ID+":"+o.Version, ":") }

func (c *Client) getParameters(ctx context.Context, batch []secretref.Object) (results, error) {
	const action = "ssm:GetParameters"
	region := c.regionOf(batch[0])
	input := &ssm.GetParametersInput{WithDecryption: aws.Bool(true)}
	for _, o := range batch {
		input.Names = append(input.Names, selector(o))
	}
	var output *ssm.GetParametersOutput
	err := c.call(ctx, action, region, func(credentials aws.CredentialsProvider) (err error) {
		api := ssm.New(ssm.Options{
			Region: region, BaseEndpoint: sdkcall.Endpoint(ssmEndpointVariable), Credentials: credentials,
			HTTPClient: transport.Client(c.Transport), Retryer: aws.NopRetryer{},
		})
		output, err = api.GetParameters(ctx, input)
		if err == nil && len(output.Parameters)+len(output.InvalidParameters) == 0 {
			return sdkcall.ErrGarbled
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	found := failAll(batch, fmt.Errorf("%s finds no such parameter or version in %s", action, region))
	for _, o := range batch {
		answers := func(p types.Parameter) bool { return pathOf(aws.ToString(p.Name)) == pathOf(o.ID) }
		if i := slices.IndexFunc(output.Parameters, answers); i >= 0 && output.Parameters[i].Value != nil {
			found[o] = secret.Result{Value: secret.NewValue(*output.Parameters[i].Value)}
		}
	}
	return found, nil
}
