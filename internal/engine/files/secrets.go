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

// Freshness is how a file stands to the current values of its secrets.
type Freshness int

const (
	// Fresh is a file that has them, whatever else it has.
	Fresh Freshness = iota
	// Outdated is a file that lacks one, and is missing or holds only what cfn-init wrote.
	Outdated
	// Edited is a file that lacks one, and that a command or a person has changed.
	Edited
)

// Freshness judges the file that a plan is for, which must have secrets.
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
