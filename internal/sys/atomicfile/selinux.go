package atomicfile

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/cfn-bootstrap/internal/sys/proc"
)

// labelAttribute is the extended attribute that holds a file's SELinux label.
const labelAttribute = "security.selinux"

// Labeler gives new files their SELinux labels. The zero value is for a host without SELinux, and does nothing.
type Labeler struct {
	Enabled bool
	Runner  *proc.Runner
}

// DetectLabeler returns the labeler for this host.
func DetectLabeler(runner *proc.Runner) Labeler {
	_, err := os.Stat("/sys/fs/selinux/enforce")
	return Labeler{Enabled: err == nil, Runner: runner}
}

// Label gives new paths, and everything below them, the labels that the policy specifies. In paths, a directory must
// come before its contents. A path in a directory that was labelled by hand keeps the inherited label, which is the one
// that the administrator wants. A failure is only logged as a warning, since the inherited label is usually right.
func (l Labeler) Label(ctx context.Context, paths []string) {
	if !l.Enabled {
		return
	}
	if err := l.label(ctx, paths); err != nil {
		l.Runner.Log.Warnf("new files keep their directory's SELinux label: %v", err)
	}
}

func (l Labeler) label(ctx context.Context, paths []string) error {
	// skip is true for a directory that was labelled by hand, or that is itself new and so is labelled recursively.
	skip := map[string]bool{}
	var due []string
	for _, path := range paths {
		dir := filepath.Dir(path)
		if _, known := skip[dir]; !known {
			wouldChange, err := l.Runner.Query(ctx, "restorecon", "-n", "-v", "--", dir)
			if err != nil {
				return err
			}
			skip[dir] = strings.Contains(wouldChange, " "+dir+" ")
		}
		if !skip[dir] {
			due = append(due, path)
		}
		skip[path] = true
	}
	for some := range slices.Chunk(due, 200) {
		if err := l.Runner.Run(ctx, proc.Tool(append([]string{"restorecon", "-R", "--"}, some...)...)); err != nil {
			return err
		}
	}
	return nil
}
