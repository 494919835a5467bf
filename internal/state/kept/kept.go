// Package kept holds the content that a rollback or a prune had to move, and that cfn-init did not write.
// cfn-init never deletes kept content; only a person does.
package kept

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"example.com/cfn-bootstrap/internal/sys/atomicfile"
	"example.com/cfn-bootstrap/internal/sys/safepath"
)

const (
	// pointerPrefix starts the name of a link to content that is kept elsewhere.
	pointerPrefix = "link-to-"
	// maxLabel leaves room for a prefix and a suffix in a file name of 255 bytes.
	maxLabel = 200
)

// Store is the directory of kept content.
// It has no index and makes no subdirectories, so that adding to it works on a full disk.
type Store string

// Add keeps the content at source, and returns its new path. A file or symbolic link is hard-linked, so that a program
// that has it open loses nothing; the caller then removes or replaces source. A directory is moved. Content on another
// file system is kept beside source, and the store gets a link to it.
//
// The new name is made from began, the time at which the run started, and belongsTo, the content's original path.
// Adding a file that is already in the store returns the same path again.
func (s Store) Add(source, belongsTo string, began time.Time) (string, error) {
	info, err := os.Lstat(source)
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(string(s), 0o700); err != nil {
		return "", err
	}
	name, found := s.nameFor(info, label(belongsTo, began))
	place := filepath.Join(string(s), name)
	switch {
	case found:
		return place, nil
	case info.IsDir():
		err = safepath.Rename(source, place)
	default:
		err = safepath.HardLink(source, place)
	}
	if atomicfile.IsCrossDevice(err) {
		return s.addBeside(source, name)
	}
	return place, cmp.Or(err, atomicfile.SyncDir(string(s)))
}

func label(path string, began time.Time) string {
	parts := strings.FieldsFunc(path, func(r rune) bool { return strings.ContainsRune(`/\:`, r) })
	flat := strings.Join(parts, "_")
	return began.UTC().Format("20060102T150405Z-") + strings.ToValidUTF8(flat[max(0, len(flat)-maxLabel):], "")
}

// nameFor returns the file's name in the store if it is there already, and otherwise an unused name.
func (s Store) nameFor(info fs.FileInfo, label string) (name string, found bool) {
	name = label
	for n := 2; ; n++ {
		taken, err := os.Lstat(filepath.Join(string(s), name))
		_, pointerErr := os.Lstat(filepath.Join(string(s), pointerPrefix+name))
		if err != nil && pointerErr != nil {
			return name, false
		}
		if err == nil && os.SameFile(taken, info) {
			return name, true
		}
		name = fmt.Sprint(label, ".", n)
	}
}

// addBeside keeps source on its own file system, and links to it from the store.
// A copy might not fit in the store, and would miss later writes.
func (s Store) addBeside(source, name string) (string, error) {
	place, err := atomicfile.PutAside(source, "kept")
	if err != nil {
		return "", err
	}
	_ = os.Symlink(place, filepath.Join(string(s), pointerPrefix+name)) // on a full disk, only the log has the path
	return place, atomicfile.SyncDir(string(s))
}

// PointTo adds a link to path, so that [Store.List] includes it although it stays where it is. It returns path.
func (s Store) PointTo(path string, began time.Time) string {
	_ = os.Symlink(path, filepath.Join(string(s), pointerPrefix+label(path, began))) // it may be there already
	return path
}

// List returns the path of everything that is still kept.
func (s Store) List() []string {
	entries, _ := os.ReadDir(string(s)) // usually there is no such directory
	var paths []string
	for _, entry := range entries {
		path := filepath.Join(string(s), entry.Name())
		if strings.HasPrefix(entry.Name(), pointerPrefix) {
			path, _ = os.Readlink(path)
		}
		if _, err := os.Lstat(path); err == nil {
			paths = append(paths, path)
		}
	}
	return paths
}
