package cfn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"

	"example.com/cfn-bootstrap/internal/aws/imds"
	"example.com/cfn-bootstrap/internal/sys/acl"
	"example.com/cfn-bootstrap/internal/text/textfile"
	"example.com/cfn-bootstrap/internal/transport"
)

const defaultRegion = "us-east-1"

// caller is an SDK client for one set of credentials and one region.
type caller struct {
	api        *cloudformation.Client
	name       string // for messages
	region     string
	byIdentity bool
}

// credentialsError is a failure to get credentials. It has already been retried, so it is not retried again.
type credentialsError struct{ error }

func (c *Client) newCaller(signer Signer, more ...func(*cloudformation.Options)) *caller {
	options := cloudformation.Options{
		Region:     cmp.Or(signer.Region, defaultRegion),
		HTTPClient: transport.Client(sizeLimiter{c.transport}),
		Retryer:    aws.NopRetryer{},
		Credentials: aws.CredentialsProviderFunc(func(ctx context.Context) (aws.Credentials, error) {
			keys, err := signer.Credentials(ctx)
			if err != nil {
				err = credentialsError{err}
			}
			return keys, err
		}),
	}
	if c.options.URL != "" {
		options.BaseEndpoint = &c.options.URL
	}
	return &caller{api: cloudformation.New(options, more...), name: signer.Name, region: options.Region}
}

// useGivenCredentials sets c.caller if the options specify credentials.
func (c *Client) useGivenCredentials() error {
	given, err := c.options.givenSigner(c.instance)
	switch {
	case err != nil:
		return err
	case given.Credentials != nil:
		c.caller = c.newCaller(given)
	case c.options.AccessKey != "" || c.options.SecretKey != "":
		c.log.Warn("an access key or a secret key is ignored without the other")
	}
	return nil
}

func (c *Client) roleCaller(role, region string) *caller {
	return c.newCaller(RoleSigner(c.instance, role, region))
}

func (c *Client) defaultCaller(ctx context.Context) (*caller, error) {
	identity, err := c.instance.Identity(ctx)
	if errors.Is(err, imds.ErrNotEC2) {
		profile, err := offEC2Signer(ctx, c.options.Region)
		if err != nil {
			return nil, err
		}
		return c.newCaller(profile), nil
	}
	if err != nil {
		return nil, err
	}
	// The SDK calls a signer only if it has keys, so give it dummy ones. identitySigner ignores them.
	unused := fixed(aws.Credentials{AccessKeyID: "identity", SecretAccessKey: "identity"})
	region := cmp.Or(c.options.Region, identity.Region)
	as := c.newCaller(Signer{"the instance's identity", region, unused}, withIdentity(identity))
	as.byIdentity = true
	return as, nil
}

func readCredentialFile(path string) (aws.Credentials, error) {
	var keys aws.Credentials
	info, err := os.Stat(path)
	if err != nil {
		return keys, fmt.Errorf("cannot read the credential file: %w", err)
	}
	if acl.ModeIsOpen(info) {
		return keys, fmt.Errorf("the credential file %s is open to its group or to others; run chmod 600 on it", path)
	}
	data, err := os.ReadFile(path)
	if err == nil {
		data, err = textfile.Decode(data)
	}
	if err != nil {
		return keys, fmt.Errorf("cannot read the credential file: %w", err)
	}
	for line := range strings.Lines(string(data)) {
		name, value, _ := strings.Cut(line, "=")
		switch strings.TrimSpace(name) {
		case "AWSAccessKeyId":
			keys.AccessKeyID = strings.TrimSpace(value)
		case "AWSSecretKey":
			keys.SecretAccessKey = strings.TrimSpace(value)
		}
	}
	if !keys.HasKeys() {
		return keys, fmt.Errorf("the credential file %s needs the lines AWSAccessKeyId=ID and AWSSecretKey=KEY", path)
	}
	if strings.ContainsAny(keys.AccessKeyID+keys.SecretAccessKey, "\"' \t") {
		return keys, fmt.Errorf("a key in the credential file %s has quotes, or a comment after it; remove those", path)
	}
	return keys, nil
}
