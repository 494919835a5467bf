package imds

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/cfn-bootstrap/internal/text/awsname"
)

const (
	tagsPath = "meta-data/tags/instance"

	stackIDTag   = "aws:cloudformation:stack-id"
	stackNameTag = "aws:cloudformation:stack-name"
	resourceTag  = "aws:cloudformation:logical-id"
)

var errNoTags = errors.New("the instance metadata service serves no tags; " +
	"set InstanceMetadataTags to enabled in the MetadataOptions of the instance or its launch template")

// Stack returns the ARN, or else the name, of the stack that launched the instance, and that stack's region.
func (c *Client) Stack(ctx context.Context) (stack, region string, err error) {
	stack, err = c.tag(ctx, stackIDTag, stackNameTag)
	if err != nil {
		return "", "", err
	}
	identity, err := c.Identity(ctx)
	return stack, identity.Region, err
}

// Resource returns the logical id of the resource that launched the instance: the instance itself, or its Auto Scaling
// group.
func (c *Client) Resource(ctx context.Context) (string, error) { return c.tag(ctx, resourceTag) }

// tag returns the value of the first of keys that the instance has a tag for. It retries for a while, because tags can
// appear late.
func (c *Client) tag(ctx context.Context, keys ...string) (string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var value string
	err := c.ask(ctx, func(ctx context.Context) error {
		list, err := c.get(ctx, tagsPath)
		if errors.Is(err, errNotFound) {
			return finalError{errNoTags}
		}
		if err != nil {
			return err
		}
		served := strings.Fields(string(list))
		i := slices.IndexFunc(keys, func(key string) bool { return slices.Contains(served, key) })
		if i < 0 {
			return fmt.Errorf("the tag %s is %w; did CloudFormation launch this instance?", keys[0], errNotFound)
		}
		text, err := c.get(ctx, tagsPath+"/"+keys[i])
		value = strings.TrimSpace(string(text))
		if err == nil && !madeOf(awsname.StackName(value), nameCharacters) {
			return fmt.Errorf("the tag %s is damaged", keys[i])
		}
		return err
	})
	return value, err
}
