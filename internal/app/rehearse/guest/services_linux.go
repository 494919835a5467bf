package guest

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/coreos/go-systemd/v22/dbus"

	"example.com/cfn-bootstrap/internal/app/rehearse/event"
)

// failedService returns the first of the template's services that has failed, or that systemd keeps restarting, or nil.
// The template's services are those in wanted, and those whose unit the boot has written to /etc.
func failedService(ctx context.Context, wanted []string) (failure *event.Failure) {
	_ = withSystemd(ctx, func(conn *dbus.Conn) error { // a systemd that doesn't answer keeps the host from being quiet
		units, err := conn.ListUnitsContext(ctx)
		for _, unit := range units {
			name, isService := strings.CutSuffix(unit.Name, ".service")
			if !isService || !isDown(ctx, conn, unit) || !slices.Contains(wanted, name) && !isWrittenByBoot(unit.Name) {
				continue
			}
			failure = &event.Failure{Step: "service " + name, Error: "it has been started, and has failed"}
			journal := exec.CommandContext(ctx, "journalctl", "-qb", "-n10", "-ocat", "-u", unit.Name)
			log, _ := journal.Output() // the failure stands without it
			for line := range strings.Lines(string(log)) {
				failure.Output = append(failure.Output, strings.TrimSuffix(line, "\n"))
			}
			break
		}
		return err
	})
	return failure
}

func isDown(ctx context.Context, conn *dbus.Conn, unit dbus.UnitStatus) bool {
	if unit.SubState != "auto-restart" {
		return unit.ActiveState == "failed"
	}
	// Restart=always may be meant to repeat a job that succeeds.
	result, err := conn.GetServicePropertyContext(ctx, unit.Name, "Result")
	return err == nil && result.Value.Value() != "success"
}

func isWrittenByBoot(unit string) bool {
	file, err := os.Lstat("/etc/systemd/system/" + unit)
	mark, markErr := os.Stat(bootedMark)
	return err == nil && markErr == nil && !file.ModTime().Before(mark.ModTime())
}
