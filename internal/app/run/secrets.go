package run

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"example.com/cfn-bootstrap/internal/aws/cfn"
	"example.com/cfn-bootstrap/internal/secret"
	"example.com/cfn-bootstrap/internal/state/journal"
	"example.com/cfn-bootstrap/internal/sys/proc"
)

// rollbackSecretsLimit is how long a rollback waits for its secrets. It needs a limit because it can't be cancelled.
const rollbackSecretsLimit = time.Minute

// loadSecrets resolves all of the run's secret references before the run changes anything. With --rollback, it also
// journals the references, and how to read them again.
func (r *run) loadSecrets(ctx context.Context, references []string) error {
	if len(references) == 0 {
		return nil
	}
	return r.step("reading secrets", func() error {
		if r.Source.Path() == "" { // a resumed run has yet to work out its stack's region
			if _, err := r.CloudFormation(); err != nil {
				return err
			}
		}
		if err := r.Secrets.Load(ctx, references); err != nil || !r.Rollback {
			return err
		}
		secrets := journal.Secrets{References: references, Region: r.Region(), Role: r.AWS.Role}
		if r.AWS.CredentialFile != "" {
			secrets.CredentialFile, _ = filepath.Abs(r.AWS.CredentialFile) // it has just been read
		}
		return r.journal.Append(journal.Record{Secrets: &secrets})
	})
}

// AfterCommand implements [engine.Owner]. The command may have run a nested cfn-init, whose secrets must be masked too.
func (r *run) AfterCommand() { r.RecallSecrets() }

// mask hides secrets in an error and in the command output that it carries. The output may contain a secret that was
// not yet known when the output was captured.
func (r *run) mask(err error) error {
	if err == nil {
		return nil
	}
	r.RecallSecrets()
	output := proc.Output(err)
	r.RecallIn(err.Error() + "\n" + strings.Join(output, "\n"))
	for i, line := range output {
		output[i] = r.Redactor.Output(line)
	}
	return r.Redactor.Error(err)
}

// secretsOf returns a resolver with the region and credentials of a journal's run. --access-key and --secret-key are
// never journalled, so it uses those of this process.
func (h *host) secretsOf(j *journal.Journal) *secret.Resolver {
	journalled := j.Secrets()
	return h.SecretsAs(cfn.Options{
		Region: journalled.Region, Role: journalled.Role, CredentialFile: journalled.CredentialFile,
		AccessKey: h.AWS.AccessKey, SecretKey: h.AWS.SecretKey,
	})
}

// reloadSecrets resolves a journal's secrets if the rollback will run any program or check. A program may print even a
// secret that it isn't given, and a secret must be known to be masked.
func (h *host) reloadSecrets(ctx context.Context, j *journal.Journal, secrets *secret.Resolver) {
	runsProgram := func(r journal.Record) bool {
		return r.Command != nil && r.Command.Undo != nil || r.Service != nil || r.Services != nil || r.Packages != nil
	}
	if len(j.Header.Checks) == 0 && !slices.ContainsFunc(j.Records, runsProgram) {
		return
	}
	ctx, cancel := context.WithTimeoutCause(ctx, rollbackSecretsLimit, errors.New("the rollback can't wait longer"))
	defer cancel()
	if err := secrets.Load(ctx, j.Secrets().References); err != nil {
		h.Log.Warnf("rolling back without some secrets: %v", err)
	}
}
