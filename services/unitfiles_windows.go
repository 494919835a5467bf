package services

import (
	"context"
	"fmt"

	"example.com/cfn-bootstrap/internal/proc"
)

// Reread does nothing, as Windows has no unit files.
func Reread(context.Context, *proc.Runner) error { return nil }

// ForgetFailures does nothing, as Windows starts a service however often it has failed.
func ForgetFailures(context.Context, Manager, string) {}

// Dependents returns none, as Windows refuses to stop a service that a running one depends on.
func Dependents(context.Context, Manager, string) []string { return nil }

// DefinedOnlyBy returns none, as no file defines a service on Windows.
func DefinedOnlyBy(context.Context, string) []string { return nil }

func withLastLines(_ context.Context, _ Manager, _ string, what error) error {
	return fmt.Errorf("it %w", what)
}
