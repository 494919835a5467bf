package engine

import (
	"context"
	"errors"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/internal/state/journal"
	"example.com/cfn-bootstrap/internal/sys/platform"
)

// A resumable run stops with one of these errors when it is to continue after the next boot.
var (
	ErrAwaitsReboot = errors.New("the command waits for a reboot")
	ErrShuttingDown = errors.New("the host is shutting down")
)

func (r *run) resumable() bool { return r.Journal != nil && r.Journal.Header.Resumable }

// checkShutdown returns [ErrShuttingDown] if the run is resumable and the host is shutting down.
// A shutdown kills commands, and that must not be mistaken for a command's own result.
func (r *run) checkShutdown(ctx context.Context) error {
	if r.resumable() && platform.ShuttingDown(ctx) {
		return ErrShuttingDown
	}
	return nil
}

// saveProgress records that a resumed run is to skip this many steps. Their files must have been committed.
func (r *run) saveProgress(steps int) error {
	if !r.resumable() || steps <= r.savedSteps {
		return nil
	}
	if err := r.Journal.Append(journal.Record{Progress: &journal.Progress{Steps: steps}}); err != nil {
		return err
	}
	r.savedSteps = steps
	return nil
}

// withoutSteps returns configs without the given number of leading steps, counted in the order of [stepsOf].
func withoutSteps(configs []*initconfig.Config, steps int) []*initconfig.Config {
	for steps > 0 && len(configs) > 0 {
		c := *configs[0]
		configs = configs[1:]
		if count := len(stepsOf(&c)); count <= steps {
			steps -= count
			continue
		}
		c.Packages, steps = skip(c.Packages, steps)
		c.Groups, steps = skip(c.Groups, steps)
		c.Users, steps = skip(c.Users, steps)
		c.Sources, steps = skip(c.Sources, steps)
		c.Files, steps = skip(c.Files, steps)
		c.Commands, steps = skip(c.Commands, steps)
		c.Services, _ = skip(c.Services, steps)
		return append([]*initconfig.Config{&c}, configs...)
	}
	return configs
}

// skip drops up to count entries, and returns how many more are to be dropped.
func skip[T any](entries []T, count int) ([]T, int) {
	n := min(count, len(entries))
	return entries[n:], count - n
}
