package services

import (
	"context"

	"example.com/cfn-bootstrap/internal/sys/proc"
)

// Reread does nothing, as Windows has no unit files.
func Reread(context.Context, *proc.Runner) error { return nil }

// DefinedOnlyBy returns nil, as no file defines a service on Windows.
func DefinedOnlyBy(context.Context, string) []string { return nil }
