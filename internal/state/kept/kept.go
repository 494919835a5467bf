// Package kept holds the content that a rollback or a prune had to move, and that cfn-init did not write.
// Nothing here is ever removed, except by a person.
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
	// maxLabel leaves room, in a name of 255 bytes, for what goes around the label.
	maxLabel = 200
)

// Store is the directory. It has no index and no subdirectories, so that adding to it works on a full disk.
type Store string

// Add keeps what is at source, and returns where. A file or link gets a second name, so that a program which has it
// open loses nothing; the caller removes or replaces the first name. A directory is moved.
//
// The new name tells when the run began, and the path that the content belongs to.
// Adding the same file again returns the same place.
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

// nameFor returns an unused name, or the one that the file has in the store already.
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

// addBeside is for another file system, from which a copy might not fit and would miss later writes.
func (s Store) addBeside(source, name string) (string, error) {
	place, err := atomicfile.PutAside(source, "kept")
	if err != nil {
		return "", err
	}
	_ = os.Symlink(place, filepath.Join(string(s), pointerPrefix+name)) // on a full disk, the message alone names it
	return place, atomicfile.SyncDir(string(s))
}

// PointTo has [Store.List] name something that stays where it is, and returns its path.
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
