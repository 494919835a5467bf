//go:build unix

package services

import (
	"context"
	"strings"

	"example.com/cfn-bootstrap/internal/sys/proc"
)

// systemctl is a [Manager] that runs the systemctl command.
// It is for what can't be asked of a running systemd, such as enabling units in a chroot while an image is built.
type systemctl struct {
	withoutSystemd
	runner *proc.Runner
}

func (s systemctl) Status(ctx context.Context, name string) (Status, error) {
	state, err := s.runner.Query(ctx, "systemctl", "is-enabled", "--", name)
	if proc.Status(err) < 0 {
		return Status{}, err
	}
	status := Status{Stopped: true, NoDaemon: true}
	status.Enabled, status.Disabled = bootStatus(strings.TrimSpace(state))
	return status, nil
}

func (s systemctl) Do(ctx context.Context, action Action, name string) error {
	return s.runner.Run(ctx, proc.Tool("systemctl", string(action), "--", name))
}

func (systemctl) Close() {}
