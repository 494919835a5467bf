package atomicfile

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"
)

// PutAside gives a file a second name, or moves a directory, on its own file system, and returns the new path.
//
// That is in a new directory .cfn-PURPOSE-RANDOM~ beside it. The directory is private, so that no web server can
// serve the content, and its name hides it from cron and the like.
func PutAside(path, purpose string) (string, error) {
	// The parent's owner could swap the new directory for a link, which must not lead us out of the parent.
	parent, err := os.OpenRoot(filepath.Dir(path))
	if err != nil {
		return "", err
	}
	defer parent.Close()
	name := filepath.Base(path)
	info, err := parent.Lstat(name)
	if err != nil {
		return "", err
	}
	put := parent.Link
	if info.IsDir() {
		put = parent.Rename
	}
	dir := ".cfn-" + purpose + "-" + strings.ToLower(rand.Text()[:8]) + "~"
	if err := parent.Mkdir(dir, 0o700); err != nil {
		return "", err
	}
	if err := put(name, filepath.Join(dir, name)); err != nil {
		_ = parent.Remove(dir)
		return "", err
	}
	return filepath.Join(parent.Name(), dir, name), SyncDir(filepath.Join(parent.Name(), dir))
}

// RemoveAside removes a file that [PutAside] has returned, and its directory. It does its best.
func RemoveAside(path string) {
	dir := filepath.Dir(path)
	parent, err := os.OpenRoot(filepath.Dir(dir))
	if err != nil {
		return
	}
	defer parent.Close()
	_ = parent.Remove(filepath.Join(filepath.Base(dir), filepath.Base(path)))
	_ = parent.Remove(filepath.Base(dir))
}
