//go:build unix

package platform

import (
	"context"

	"example.com/cfn-bootstrap/internal/sys/systemd"
)

// ShuttingDown reports whether the host has begun to halt or reboot.
func ShuttingDown(ctx context.Context) bool { return systemd.ShuttingDown(ctx) }
