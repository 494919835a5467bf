package atomicfile

import (
	"crypto/rand"
	"path/filepath"
	"strings"

	"example.com/cfn-bootstrap/internal/sys/safepath"
)

// PutAside hard-links a file, or moves a directory, into a new directory .cfn-PURPOSE-RANDOM~ beside it, and returns
// the new path.
//
// The new directory is on the same file system. It is private, so that no web server can serve the content, and its
// name hides it from cron and the like.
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

// RemoveAside removes a path that [PutAside] returned, and its directory. It ignores errors.
func RemoveAside(path string) {
	_ = safepath.Remove(path)
	_ = safepath.Remove(filepath.Dir(path))
}
