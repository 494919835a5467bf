package files

import (
	"context"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/internal/format/pyvalue"
	"example.com/cfn-bootstrap/internal/secret"
	"example.com/cfn-bootstrap/internal/state"
)

// secretMode is that of a file with a secret, unless its entry gives one.
const secretMode = 0o600

// Secrets is what it takes to write files that hold secrets.
type Secrets struct {
	Resolver *secret.Resolver
	Files    state.SecretFiles
	// WarnState hears of a failure to keep Files current, which doesn't stop a run. It may be given nil.
	WarnState func(error)
}

// expandInline returns the content of a file that has no source.
func (w *Writer) expandInline(ctx context.Context, f initconfig.File) (string, error) {
	if !f.HasSecrets {
		return f.Content.V, nil
	}
	if f.Data == nil {
		return w.expand(ctx, f.Content.V)
	}
	data := pyvalue.Clone(f.Data)
	for n := range pyvalue.Strings(data) {
		var err error
		if n.Text, err = w.expand(ctx, n.Text); err != nil {
			return "", err
		}
	}
	return pyvalue.JSON(data), nil
}

func (w *Writer) expand(ctx context.Context, text string) (string, error) {
	value, err := w.Secrets.Resolver.Expand(ctx, text)
	return value.Reveal(), err
}

// trackSecret records what a file is given, before it is written: which secrets, or that it has none any longer.
func (w *Writer) trackSecret(ctx context.Context, p *Plan) error {
	switch name := p.file.Name; {
	case p.file.HasSecrets:
		values, err := w.Secrets.Resolver.Values(ctx, p.file.Secrets())
		if err != nil {
			return err
		}
		w.Secrets.WarnState(w.Secrets.Files.NoteSecrets(name, values))
	case w.Secrets.Files.Lists(name):
		clean, err := p.Fingerprint()
		if err != nil {
			return err
		}
		w.Secrets.WarnState(w.Secrets.Files.NoteClean(name, clean.Digest))
	}
	return nil
}
