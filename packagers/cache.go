package packagers

import (
	"net/url"
	"os"
	"path/filepath"

	"example.com/cfn-bootstrap/internal/sys/atomicfile"
)

// cacheFile saves a copy of a package file, since a rollback could not get it from any repository. It deletes the
// package's other cached files, except those for which inUse is true. Without [Host.Cache], it does nothing.
func (h Host) cacheFile(manager, name, source, fileName string, inUse func(fileName string) bool) {
	if h.Cache == "" {
		return
	}
	dir := filepath.Join(h.Cache, manager, url.QueryEscape(name))
	entries, _ := os.ReadDir(dir) // there may be none yet
	for _, entry := range entries {
		if entry.Name() == fileName && inUse(fileName) {
			return
		}
	}
	for _, entry := range entries {
		if !inUse(entry.Name()) {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
	if err := atomicfile.CopyPrivately(source, filepath.Join(dir, fileName)); err != nil {
		h.Log.Warnf("a later rollback may not be able to return to this version of %s: %v", name, err)
	}
}

// cachedFile returns the path of a file that [Host.cacheFile] has saved.
func (h Host) cachedFile(manager string, matches func(fileName string) bool) (path string, found bool) {
	if h.Cache == "" {
		return "", false
	}
	root := filepath.Join(h.Cache, manager)
	dirs, _ := os.ReadDir(root) // there may be none
	for _, dir := range dirs {
		entries, _ := os.ReadDir(filepath.Join(root, dir.Name()))
		for _, entry := range entries {
			if matches(entry.Name()) {
				return filepath.Join(root, dir.Name(), entry.Name()), true
			}
		}
	}
	return "", false
}
