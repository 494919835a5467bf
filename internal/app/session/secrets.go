package session

import (
	"context"

	"example.com/cfn-bootstrap/internal/aws/cfn"
	"example.com/cfn-bootstrap/internal/aws/secrets"
	"example.com/cfn-bootstrap/internal/secret"
	"example.com/cfn-bootstrap/internal/text/secretref"
)

// SecretsAs returns a new resolver that uses the credentials and region in o. The session masks its values too.
func (s *Session) SecretsAs(o cfn.Options) *secret.Resolver {
	read := func(ctx context.Context, objects []secretref.Object) (map[secretref.Object]secret.Result, error) {
		return s.readSecretsAs(ctx, o, objects)
	}
	return s.newResolver(read)
}

func (s *Session) newResolver(source secret.Source) *secret.Resolver {
	resolver := secret.NewResolver(source, s.Redactor)
	resolver.OnRead = s.noteSecrets
	return resolver
}

// readSecrets reads secrets in the stack's region, with the credentials that the flags name.
func (s *Session) readSecrets(
	ctx context.Context, objects []secretref.Object,
) (map[secretref.Object]secret.Result, error) {
	o := s.AWS.Options
	o.Region = s.Region()
	return s.readSecretsAs(ctx, o, objects)
}

func (s *Session) readSecretsAs(
	ctx context.Context, o cfn.Options, objects []secretref.Object,
) (map[secretref.Object]secret.Result, error) {
	rt, err := s.HTTP.Via(s.AWS.Proxies)
	if err != nil {
		return nil, err
	}
	signer, err := o.Signer(ctx, s.IMDS)
	if err != nil {
		return nil, err
	}
	client := secrets.Client{Signer: signer, Transport: rt, Instance: s.IMDS, Log: s.Log}
	return client.Read(ctx, objects)
}
