package atomicfile

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/cfn-bootstrap/internal/sys/proc"
)

// labelAttribute is the extended attribute that holds a label.
const labelAttribute = "security.selinux"

// Labeler labels new files. The zero value is for a host without SELinux, and does nothing.
type Labeler struct {
	Enabled bool
	Runner  *proc.Runner
}

// DetectLabeler returns the labeler for this host.
func DetectLabeler(runner *proc.Runner) Labeler {
	_, err := os.Stat("/sys/fs/selinux/enforce")
	return Labeler{Enabled: err == nil, Runner: runner}
}

// Label gives new paths, and all below them, the policy's labels; a directory must come before its content. In a
// directory that was labelled by hand they keep the inherited label, which is the one its owner wants.
// A failure is only a warning, since the inherited label is usually right.
func (l Labeler) Label(ctx context.Context, paths []string) {
	if !l.Enabled {
		return
	}
	if err := l.label(ctx, paths); err != nil {
		l.Runner.Log.Warnf("new files keep their directory's SELinux label: %v", err)
	}
}

func (l Labeler) label(ctx context.Context, paths []string) error {
	// skip tells, of a directory, that it is new itself or was labelled by hand.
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
