package imds

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"strings"
	"unicode"
)

// Identity is the signed document that proves which instance this is. It is a secret.
type Identity struct {
	// Document is exactly as IMDS served it, because the signature covers its bytes.
	Document   []byte `json:"-"`
	Signature  string `json:"-"`
	InstanceID string `json:"instanceId"`
	Region     string `json:"region"`
}

const (
	nameCharacters   = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-"
	base64Characters = nameCharacters + "+/=_"
)

func madeOf(s, characters string) bool { return s != "" && strings.Trim(s, characters) == "" }

// Identity returns the instance's identity, which is cached after the first success. Off EC2, it returns [ErrNotEC2].
func (c *Client) Identity(ctx context.Context) (Identity, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.identity != nil {
		return *c.identity, nil
	}
	var id Identity
	err := c.ask(ctx, func(ctx context.Context) error {
		document, err := c.get(ctx, "dynamic/instance-identity/document")
		if err != nil {
			return err
		}
		id = Identity{Document: bytes.TrimRightFunc(document, unicode.IsSpace)}
		err = json.Unmarshal(document, &id)
		if err != nil || !madeOf(id.InstanceID, nameCharacters) || !madeOf(id.Region, nameCharacters) {
			return errors.New("the identity document is damaged")
		}
		signature, err := c.get(ctx, "dynamic/instance-identity/signature")
		if err != nil {
			return err
		}
		id.Signature = strings.Join(strings.Fields(string(signature)), "")
		if !madeOf(id.Signature, base64Characters) {
			return errors.New("the identity document's signature is damaged")
		}
		return nil
	})
	if err == nil {
		c.identity = &id
	}
	return id, err
}

// CachedIdentity returns the cached identity, or the zero Identity if it has not been read yet. It makes no request.
func (c *Client) CachedIdentity() Identity {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.identity == nil {
		return Identity{}
	}
	return *c.identity
}

// ID returns the instance's id.
func (c *Client) ID(ctx context.Context) (string, error) {
	if id := c.CachedIdentity().InstanceID; id != "" {
		return id, nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	var id string
	err := c.ask(ctx, func(ctx context.Context) error {
		text, err := c.get(ctx, "meta-data/instance-id")
		id = string(bytes.TrimSpace(text))
		if err == nil && !madeOf(id, nameCharacters) {
			return errors.New("the instance id is damaged")
		}
		return err
	})
	return id, err
}
