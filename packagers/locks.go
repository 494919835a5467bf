package packagers

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"example.com/cfn-bootstrap/internal/retry"
	"example.com/cfn-bootstrap/internal/sys/lock"
	"example.com/cfn-bootstrap/internal/sys/proc"
)

const lockWait = 10 * time.Minute

var errLocked = errors.New("the package database is locked")

// locks lists the lock files of a family of tools.
// A file whose name ends in .pid holds the id of the locking process; the others use kernel locks.
type locks []string

func (l locks) holder() (holder proc.Info, path string, held bool) {
	for _, path := range l {
		if !strings.HasSuffix(path, ".pid") {
			if pid, held := lock.Holder(path); held {
				holder, _ = proc.Inspect(pid)
				return holder, path, true
			}
			continue
		}
		text, _ := os.ReadFile(path) // no file, no lock
		pid, _ := strconv.Atoi(strings.TrimSpace(string(text)))
		// The file may have been baked into an image, and its id since reused by an unrelated process.
		if holder, alive := proc.Inspect(pid); alive && isPackageTool(holder.Name) {
			return holder, path, true
		}
	}
	return holder, "", false
}

func isPackageTool(name string) bool {
	for _, part := range []string{"yum", "dnf", "zypp", "python", "packagekit", "yast", "suseconnect", "register"} {
		if strings.Contains(strings.ToLower(name), part) {
			return true
		}
	}
	return false
}

// runLocked waits until the locks are free, and runs c. It tries again if c fails while another process holds a lock.
// The tools' own waiting is not enough: it covers only some of their locks, names no holder, or never times out.
func (h Host) runLocked(ctx context.Context, l locks, c proc.Command) error {
	deadline := time.Now().Add(lockWait)
	for {
		if err := h.awaitLocks(ctx, l, deadline); err != nil {
			return err
		}
		err := h.Runner.Run(ctx, c)
		if _, _, held := l.holder(); err == nil || !held || ctx.Err() != nil {
			return err
		}
	}
}

func (h Host) awaitLocks(ctx context.Context, l locks, deadline time.Time) error {
	lastHolder := -1
	for {
		holder, path, held := l.holder()
		switch {
		case !held:
			return nil
		case time.Now().After(deadline):
			return fmt.Errorf("%w: %s still holds %s after %v", errLocked, holder, path, lockWait)
		case holder.PID != lastHolder:
			h.Log.Warnf("waiting for %s, which holds %s", holder, path)
			lastHolder = holder.PID
		}
		if err := retry.Sleep(ctx, 200*time.Millisecond); err != nil {
			return fmt.Errorf("waiting for %s, which holds %s: %w", holder, path, err)
		}
	}
}
