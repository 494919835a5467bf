package imds

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
)

// ErrNoRole means that the instance has no instance profile.
var ErrNoRole = errors.New("the instance has no IAM role")

// roleCacheTime is short because asking is cheap, and a daemon should soon notice a changed role or a revoked session.
const roleCacheTime = time.Minute

const rolePath = "meta-data/iam/security-credentials/"

type cachedRole struct {
	credentials aws.Credentials
	fetched     time.Time
}

// Role returns credentials for the instance's role. If name is not empty, it must be that role's name. The credentials'
// Source names the role, for messages. If a renewal fails, Role returns the cached credentials until they expire.
func (c *Client) Role(ctx context.Context, name string) (aws.Credentials, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	cached, ok := c.roles[name]
	usable := ok && !cached.credentials.Expired()
	if usable && time.Since(cached.fetched) < roleCacheTime {
		return cached.credentials, nil
	}
	var credentials aws.Credentials
	err := c.ask(ctx, func(ctx context.Context) (err error) {
		credentials, err = c.role(ctx, name)
		return err
	})
	if err != nil && usable && ctx.Err() == nil {
		c.log.Warnf("keeping the role's last credentials: %v", err)
		credentials = cached.credentials
		err = nil
	}
	if err == nil {
		c.roles[name] = cachedRole{credentials, time.Now()}
	}
	return credentials, err
}

// ForgetRoles drops the cached credentials. Call it after AWS has rejected them.
func (c *Client) ForgetRoles() {
	c.mu.Lock()
	defer c.mu.Unlock()
	clear(c.roles)
}

func (c *Client) role(ctx context.Context, name string) (aws.Credentials, error) {
	list, err := c.get(ctx, rolePath)
	have, _, _ := strings.Cut(strings.TrimSpace(string(list)), "\n")
	none := errors.Is(err, errNotFound) || err == nil && have == ""
	switch {
	case none && name == "":
		return aws.Credentials{}, finalError{ErrNoRole}
	case none: // a newly attached instance profile takes a while to appear, so retry
		return aws.Credentials{}, fmt.Errorf("role %q is %w: %w; give it an instance profile",
			name, errNotFound, ErrNoRole)
	case err != nil:
		return aws.Credentials{}, err
	case !madeOf(have, nameCharacters+"+=,.@_"):
		return aws.Credentials{}, errors.New("the role's name is damaged")
	case name != "" && !strings.EqualFold(name, have):
		return aws.Credentials{}, finalError{fmt.Errorf(
			"this instance's role is %q, not %q; give the role's name, not its ARN or the instance profile's name",
			have, name)}
	}
	text, err := c.get(ctx, rolePath+have)
	if err != nil {
		return aws.Credentials{}, err
	}
	var reply struct {
		AccessKeyID, SecretAccessKey, Token string
		Expiration                          time.Time
	}
	err = json.Unmarshal(text, &reply)
	if err != nil || reply.AccessKeyID == "" || reply.SecretAccessKey == "" {
		return aws.Credentials{}, fmt.Errorf(
			"there are no credentials for role %q; does its trust policy allow ec2.amazonaws.com?", have)
	}
	return aws.Credentials{
		AccessKeyID: reply.AccessKeyID, SecretAccessKey: reply.SecretAccessKey, SessionToken: reply.Token,
		CanExpire: !reply.Expiration.IsZero(), Expires: reply.Expiration, Source: fmt.Sprintf("role %q", have),
	}, nil
}
