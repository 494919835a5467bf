package atomicfile

import (
	"crypto/rand"
	"path/filepath"
	"strings"

	"example.com/cfn-bootstrap/internal/sys/safepath"
)

// PutAside gives a file a second name, or moves a directory, on its own file system, and returns the new path.
//
// That is in a new directory .cfn-PURPOSE-RANDOM~ beside it. The directory is private, so that no web server can
// serve the content, and its name hides it from cron and the like.
func PutAside(path, purpose string) (string, error) {
	info, err := safepath.Lstat(path)
	if err != nil {
		return "", err
	}
	put := safepath.HardLink
	if info.IsDir() {
		put = safepath.Rename
	}
	dir := filepath.Join(filepath.Dir(path), ".cfn-"+purpose+"-"+strings.ToLower(rand.Text()[:8])+"~")
	if err := safepath.Mkdir(dir, 0o700); err != nil {
		return "", err
	}
	aside := filepath.Join(dir, filepath.Base(path))
	if err := put(path, aside); err != nil {
		_ = safepath.Remove(dir)
		return "", err
	}
	return aside, SyncDir(dir)
}

// RemoveAside removes a file that [PutAside] has returned, and its directory. It does its best.
func RemoveAside(path string) {
	_ = safepath.Remove(path)
	_ = safepath.Remove(filepath.Dir(path))
}
