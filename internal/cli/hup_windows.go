package cli

import (
	"context"

	"example.com/cfn-bootstrap/internal/app/hup"
	"example.com/cfn-bootstrap/internal/sys/daemon"
)

// services returns the programs that only a service manager starts, by name.
func services() map[string]func() Command {
	return map[string]func() Command{hup.ServiceProgram: winhup}
}

func winhup() Command {
	c := Hup()
	return Command{c.Program, func(ctx context.Context) error { return daemon.Serve(ctx, "cfn-hup", c.run) }}
}
