package cfn

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	sdkimds "github.com/aws/aws-sdk-go-v2/feature/ec2/imds"

	"example.com/cfn-bootstrap/internal/aws/imds"
)

// Signer is a source of AWS credentials, and the region to use them in.
type Signer struct {
	// Name describes the credentials in messages.
	Name, Region string
	Credentials  aws.CredentialsProviderFunc
}

// Signer returns the signer for services that don't accept an instance's identity. It uses the credentials in the
// options, or else the instance's role, or off EC2 the environment or profile. The region defaults to the instance's.
func (o Options) Signer(ctx context.Context, instance *imds.Client) (Signer, error) {
	signer, err := o.givenSigner(instance)
	given := signer.Credentials != nil
	if err != nil || given && o.Region != "" {
		return signer, err
	}
	identity, err := instance.Identity(ctx)
	switch {
	case errors.Is(err, imds.ErrNotEC2) && given:
		err = nil
	case errors.Is(err, imds.ErrNotEC2):
		signer, err = offEC2Signer(ctx, o.Region)
	case !given:
		signer = RoleSigner(instance, "", o.Region)
	}
	signer.Region = cmp.Or(signer.Region, identity.Region, defaultRegion)
	return signer, err
}

// givenSigner returns the signer that the options specify. Its Credentials is nil if they specify none.
func (o Options) givenSigner(instance *imds.Client) (Signer, error) {
	switch {
	case o.CredentialFile != "":
		keys, err := readCredentialFile(o.CredentialFile)
		return Signer{"the keys in " + o.CredentialFile, o.Region, fixed(keys)}, err
	case o.Role != "":
		return RoleSigner(instance, o.Role, o.Region), nil
	case o.AccessKey != "" && o.SecretKey != "":
		keys := aws.Credentials{AccessKeyID: o.AccessKey, SecretAccessKey: o.SecretKey}
		return Signer{"the given keys", o.Region, fixed(keys)}, nil
	}
	return Signer{}, nil
}

func fixed(keys aws.Credentials) aws.CredentialsProviderFunc {
	return func(context.Context) (aws.Credentials, error) { return keys, nil }
}

// RoleSigner returns a signer for the instance's role. If role is not empty, it must be that role's name.
func RoleSigner(instance *imds.Client, role, region string) Signer {
	credentials := func(ctx context.Context) (aws.Credentials, error) { return instance.Role(ctx, role) }
	return Signer{"the instance's role", region, credentials}
}

// offEC2Signer returns the signer for a host that is not on EC2: the environment's or profile's credentials. The SDK's
// chain is tried last because on EC2 it would prefer the role to the identity.
func offEC2Signer(ctx context.Context, region string) (Signer, error) {
	signer, err := ProfileSigner(ctx, region)
	if err != nil {
		return Signer{}, fmt.Errorf("%w, and neither a flag, the environment nor a profile has credentials: %w",
			imds.ErrNotEC2, err)
	}
	return signer, nil
}

// ProfileSigner returns a signer for the credentials in the environment or the AWS profile. If there are none, it
// returns an error, but still sets the signer's Region: to region, or else to the profile's.
func ProfileSigner(ctx context.Context, region string) (Signer, error) {
	const name = "the environment's or profile's credentials"
	profile, err := config.LoadDefaultConfig(ctx, config.WithEC2IMDSClientEnableState(sdkimds.ClientDisabled))
	if err != nil {
		return Signer{Region: region}, err
	}
	credentials := func(ctx context.Context) (aws.Credentials, error) {
		keys, err := profile.Credentials.Retrieve(ctx)
		keys.Source = name
		return keys, err
	}
	_, err = credentials(ctx)
	return Signer{name, cmp.Or(region, profile.Region), credentials}, err
}
