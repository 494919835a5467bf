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

// Writer writes the entries under "files". Call [Writer.Plan] and [Writer.Apply] for each, and then [Writer.Commit].
// It is not safe for concurrent use.
type Writer struct {
	// Secrets must be set if any file has a secret.
	Secrets Secrets
	// NoBak puts backups in the state directory, rather than beside each file.
	NoBak bool

	ids     *account.IDs
	batch   *atomicfile.Batch
	backups string
	log     logrus.FieldLogger
	umask   uint32

	// staged holds the resolved paths of the files that await a commit. realDirs caches directory lookups until then.
	staged   map[string]bool
	realDirs map[string]directory
	// mustCommit is true if a staged file changes how later paths, account names or host names resolve.
	mustCommit bool
}

// NewWriter returns a writer that stages files in batch. backups is the directory for backups that can't be kept beside
// their file. If it is empty, every backup is kept beside its file.
func NewWriter(accounts *account.Database, batch *atomicfile.Batch, backups string, log logrus.FieldLogger) *Writer {
	return &Writer{
		ids: accounts.IDs(), batch: batch, backups: backups, log: log, umask: atomicfile.Umask(),
		staged: map[string]bool{}, realDirs: map[string]directory{},
	}
}

// AffectsHostLookups reports whether writing to path, or below it, may change how host names resolve.
func AffectsHostLookups(path string) bool {
	clean := filepath.Clean(path)
	return slices.Contains([]string{"/", "/etc", "/etc/hosts", "/etc/resolv.conf", "/etc/nsswitch.conf"}, clean) ||
		strings.HasSuffix(paths.Key(clean), `\drivers\etc\hosts`)
}

// NeedsCommitBefore reports whether the staged files must be committed before f can be planned.
func (w *Writer) NeedsCommitBefore(f initconfig.File) bool {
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

// Commit puts the staged files in place, in order. After an error, the earlier files stay in place and the rest are
// discarded. The Writer can be used again either way.
func (w *Writer) Commit(ctx context.Context) error {
	clear(w.staged)
	clear(w.realDirs)
	w.ids.Forget()
	w.mustCommit = false
	return w.batch.Commit(ctx)
}

// directory is a directory's path, with links resolved. info is nil if the directory can't be examined.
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
		return directory{path: dir} // using the path will report the error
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
