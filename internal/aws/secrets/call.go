package secrets

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"

	"example.com/cfn-bootstrap/internal/aws/sdkcall"
	"example.com/cfn-bootstrap/internal/retry"
)

// refusal is a permanent error about the requested objects, such as access denied or not found.
type refusal struct{ error }

func isRefusal(err error) bool {
	_, ok := errors.AsType[refusal](err)
	return ok
}

// call runs op with retries. action is the operation's IAM action, for messages.
func (c *Client) call(ctx context.Context, action, region string, op func(aws.CredentialsProvider) error) error {
	c.Log.Debugf("%s in %s, signed with %s", action, region, c.Signer.Name)
	policy := retry.Policy{Tries: 6, First: 500 * time.Millisecond, Notify: retry.Log(c.Log, action)}
	err := policy.Do(ctx, func() error {
		keys, err := c.Signer.Credentials(ctx)
		if err != nil {
			return err
		}
		return c.classify(op(credentials.StaticCredentialsProvider{Value: keys}))
	})
	if err != nil {
		return fmt.Errorf("%s in %s: %w", action, region, err)
	}
	return nil
}

// classify is like [sdkcall.Classify], but adds advice, and wraps a permanent error in a [refusal].
func (c *Client) classify(err error) error {
	err = sdkcall.Classify(err)
	switch code := sdkcall.Code(err); {
	case sdkcall.IsStaleCredentials(err):
		c.Instance.ForgetRoles()
		return retry.Again(fmt.Errorf("%s (signed with %s)", err.Error(), c.Signer.Name))
	case !sdkcall.IsFinal(err):
		return err
	case strings.HasPrefix(code, "AccessDenied"), code == "DecryptionFailure", code == "InvalidKeyId":
		return refusal{fmt.Errorf("%w (signed with %s, which must allow that action, "+
			"and kms:Decrypt if the key is your own)", err, c.Signer.Name)}
	}
	return refusal{err}
}
