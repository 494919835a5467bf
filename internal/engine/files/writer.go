// Package files makes the files and symbolic links of a config.
package files

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sirupsen/logrus"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/internal/sys/account"
	"example.com/cfn-bootstrap/internal/sys/atomicfile"
	"example.com/cfn-bootstrap/internal/sys/paths"
	"example.com/cfn-bootstrap/internal/sys/safepath"
)

// Writer plans files, and stages them in a batch.
type Writer struct {
	// Secrets must be set if any file has one.
	Secrets Secrets
	// NoBak keeps the backup of every file in the state, and none beside the file.
	NoBak bool

	ids     *account.IDs
	batch   *atomicfile.Batch
	backups string
	log     logrus.FieldLogger
	umask   uint32

	// staged holds the real paths of what awaits a commit, and realDirs the lookups that led to them.
	staged   map[string]bool
	realDirs map[string]directory
	// mustCommit tells that what is staged changes where later paths lead, or whom later names mean.
	mustCommit bool
}

// NewWriter returns a writer. backups is for the backups that can't lie beside their file.
func NewWriter(accounts *account.Database, batch *atomicfile.Batch, backups string, log logrus.FieldLogger) *Writer {
	return &Writer{
		ids: accounts.IDs(), batch: batch, backups: backups, log: log, umask: atomicfile.Umask(),
		staged: map[string]bool{}, realDirs: map[string]directory{},
	}
}

// ChangesLookups reports whether writing path, or below it, may change what a host name means.
func ChangesLookups(path string) bool {
	clean := filepath.Clean(path)
	return slices.Contains([]string{"/", "/etc", "/etc/hosts", "/etc/resolv.conf", "/etc/nsswitch.conf"}, clean) ||
		strings.HasSuffix(paths.Key(clean), `\drivers\etc\hosts`)
}

// Awaits reports whether what is staged must be committed before f can be planned.
func (w *Writer) Awaits(f initconfig.File) bool {
	if len(w.staged) == 0 {
		return false
	}
	if w.mustCommit || f.Link {
		return true
	}
	for ancestor := paths.Key(w.realPath(f.Name)); !isRoot(ancestor); ancestor = filepath.Dir(ancestor) {
		if w.staged[ancestor] || w.staged[strings.TrimSuffix(ancestor, ".bak")] {
			return true
		}
	}
	return false
}

func isRoot(path string) bool { return filepath.Dir(path) == path }

// Staged returns the number of files that await a commit.
func (w *Writer) Staged() int { return len(w.staged) }

// Commit puts the staged files in place.
func (w *Writer) Commit(ctx context.Context) error {
	clear(w.staged)
	clear(w.realDirs)
	w.ids.Forget()
	w.mustCommit = false
	return w.batch.Commit(ctx)
}

// directory has a path without links. Its info is nil if it can't be looked at.
type directory struct {
	path string
	info fs.FileInfo
}

// realDir returns path's directory, or the nearest of its ancestors that exists.
func (w *Writer) realDir(path string) directory {
	dir := parentOf(path)
	if resolved, ok := w.realDirs[dir]; ok {
		return resolved
	}
	resolved, err := safepath.Resolve(dir)
	if errors.Is(err, fs.ErrNotExist) && !isRoot(filepath.Clean(dir)) {
		return w.realDir(paths.TrimSeparators(dir))
	} else if err != nil {
		return directory{path: dir} // whoever uses it will say why
	}
	info, _ := os.Stat(resolved)
	w.realDirs[dir] = directory{resolved, info}
	return w.realDirs[dir]
}

func (w *Writer) realPath(path string) string {
	dir := w.realDir(path)
	if _, exists := w.realDirs[parentOf(path)]; !exists {
		return filepath.Clean(path)
	}
	return filepath.Join(dir.path, filepath.Base(path))
}
