package engine

import "context"

// Owner is in charge of a run's life: its turn on the host, its records, and when it is given up.
// The engine only tells the owner what is happening.
type Owner interface {
	// BeforeConfig may wait for other runs.
	BeforeConfig(ctx context.Context) error
	// BeforeService comes before each action on a service, whose unit may run cfn-init itself.
	BeforeService(name string)
	// BeforeChange comes before each change to the host, and each command. An error prevents it.
	BeforeChange() error
	// AfterCommand comes after each command, which may have run cfn-init itself.
	AfterCommand()
	// Halted returns an error once the run has been given up. No file is changed after that.
	// Unlike the end of the run's context, this also stops files that are being put in place.
	Halted() error
}

// NoOwner is the [Owner] of work that needs none, such as a dry run.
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
