package files

import (
	"context"
	"errors"
	"slices"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/initconfig/pyvalue"
	"example.com/cfn-bootstrap/internal/secret"
	"example.com/cfn-bootstrap/internal/state"
	"example.com/cfn-bootstrap/internal/sys/atomicfile"
)

// secretMode is the mode of a file with a secret, unless its entry gives one.
const secretMode = 0o600

// Secrets holds what a [Writer] needs for files that contain secrets.
type Secrets struct {
	Resolver *secret.Resolver
	Files    state.SecretFiles
	// WarnState is called when Files can't be updated, which doesn't stop a run. It must ignore a nil error.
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

// trackSecret updates Secrets.Files before a file is written.
// It records which secrets the new content has, or that a file that once had a secret is getting content without one.
func (w *Writer) trackSecret(ctx context.Context, p *Plan) error {
	switch name := p.file.Name; {
	case p.file.HasSecrets:
		values, err := w.Secrets.Resolver.Values(ctx, p.file.Secrets())
		if err != nil {
			return err
		}
		written, err := p.Fingerprint()
		if err != nil {
			return err
		}
		w.Secrets.WarnState(w.Secrets.Files.NoteSecrets(name, written.Digest, values))
	case w.Secrets.Files.Lists(name):
		clean, err := p.Fingerprint()
		if err != nil {
			return err
		}
		w.Secrets.WarnState(w.Secrets.Files.NoteClean(name, clean.Digest))
	}
	return nil
}

// Freshness says whether a file has the current values of its secrets.
type Freshness int

const (
	// Fresh means that the file has the current values, even if it has been edited.
	Fresh Freshness = iota
	// Outdated means that the file lacks a current value, and is safe to rewrite: it is missing, or holds only what
	// cfn-init wrote.
	Outdated
	// Edited means that the file lacks a current value, and that a command or a person has changed it.
	Edited
)

// Freshness returns the freshness of the file that p is for. The file's entry must have secrets.
func (w *Writer) Freshness(ctx context.Context, p *Plan) (Freshness, error) {
	name := p.file.Name
	history := w.Secrets.Files.Given(name)
	switch {
	case !p.Rewrite:
		return Fresh, nil
	case p.New, len(history) == 0:
		return Outdated, nil
	}
	values, valuesErr := w.Secrets.Resolver.Values(ctx, p.file.Secrets())
	now, err := atomicfile.TakeFingerprint(name)
	if err := errors.Join(valuesErr, err); err != nil {
		return Fresh, err
	}
	current := state.GivenOf(now.Digest, values)
	isOurs := slices.ContainsFunc(history, func(g state.Given) bool { return g.Content == now.Digest })
	switch {
	case slices.Contains(history, current):
		return Fresh, nil
	case isOurs:
		return Outdated, nil
	case history[len(history)-1].Values == current.Values && !w.Secrets.Files.HasOtherValue(name, name, values):
		return Fresh, nil
	case !w.Secrets.Files.MayHold(name): // a failed update has given it content without a secret
		return Outdated, nil
	}
	return Edited, nil
}
