package engine

import "context"

// Owner is the caller's side of a run. It handles waiting for other runs, the run's records, and abandoning the run.
// The engine only notifies it of events.
type Owner interface {
	// BeforeConfig is called before each config, and may wait for other runs. An error ends the run.
	BeforeConfig(ctx context.Context) error
	// BeforeService is called before each action on a service, whose unit may itself run cfn-init.
	BeforeService(name string)
	// BeforeChange is called before each change to the host, and before each command. An error prevents the change.
	BeforeChange() error
	// AfterCommand is called after each command, which may itself have run cfn-init.
	AfterCommand()
	// Halted returns an error once the run has been abandoned. No file is changed after that.
	// Unlike cancelling the run's context, this also stops a commit of staged files.
	Halted() error
}

// NoOwner is an [Owner] that does nothing, for work such as a dry run.
type NoOwner struct{}

// BeforeConfig implements [Owner].
func (NoOwner) BeforeConfig(context.Context) error { return nil }

// BeforeService implements [Owner].
func (NoOwner) BeforeService(string) {}

// BeforeChange implements [Owner].
func (NoOwner) BeforeChange() error { return nil }

// AfterCommand implements [Owner].
func (NoOwner) AfterCommand() {}

// Halted implements [Owner].
func (NoOwner) Halted() error { return nil }
