package secrets

import (
	"context"
	"errors"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"

	"example.com/cfn-bootstrap/internal/aws/sdkcall"
	"example.com/cfn-bootstrap/internal/secret"
	"example.com/cfn-bootstrap/internal/text/secretref"
	"example.com/cfn-bootstrap/internal/transport"
)

// getSecretValue reads one secret. batch must have exactly one object.
func (c *Client) getSecretValue(ctx context.Context, batch []secretref.Object) (results, error) {
	o := batch[0]
	region := c.regionOf(o)
	input := &secretsmanager.GetSecretValueInput{SecretId: &o.ID}
	if o.Stage != "" {
		input.VersionStage = &o.Stage
	}
	if o.Version != "" {
		input.VersionId = &o.Version
	}
	var output *secretsmanager.GetSecretValueOutput
	err := c.call(ctx, "secretsmanager:GetSecretValue", region, func(credentials aws.CredentialsProvider) (err error) {
		api := secretsmanager.New(secretsmanager.Options{
			Region: region, BaseEndpoint: sdkcall.Endpoint(secretsManagerEndpointVariable),
			Credentials: credentials, HTTPClient: transport.Client(c.Transport), Retryer: aws.NopRetryer{},
		})
		output, err = api.GetSecretValue(ctx, input)
		if err == nil && output.SecretString == nil && output.SecretBinary == nil {
			return sdkcall.ErrGarbled
		}
		return err
	})
	switch {
	case err != nil:
		return nil, err
	case output.SecretString == nil:
		return failAll(batch, errors.New("the secret is binary, and only a SecretString can be used")), nil
	}
	return results{o: {Value: secret.NewValue(*output.SecretString)}}, nil
}
