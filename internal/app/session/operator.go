package session

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"example.com/cfn-bootstrap/internal/aws/cfn"
)

// OperatorSigner returns the credentials and region that the AWS CLI would use, for commands that an operator runs. It
// tries the environment and the profile first, and then the instance's role unless AWS_PROFILE is set.
func (s *Session) OperatorSigner(ctx context.Context) (cfn.Signer, error) {
	signer, err := cfn.ProfileSigner(ctx, s.AWS.Region)
	if err == nil {
		return signer, nil
	}
	if os.Getenv("AWS_PROFILE") != "" {
		return signer, fmt.Errorf("the profile gives no credentials: %w", err)
	}
	identity, instanceErr := s.IMDS.Identity(ctx)
	if instanceErr == nil {
		_, instanceErr = s.IMDS.Role(ctx, "")
	}
	if instanceErr != nil {
		return signer, fmt.Errorf("%w, and neither the environment nor a profile has credentials: %w", instanceErr, err)
	}
	return cfn.RoleSigner(s.IMDS, "", cmp.Or(signer.Region, identity.Region)), nil
}
