// Package atomicfile replaces files so that a kill, a crash or a full disk leaves each one wholly old or wholly new.
//
// Start with [Stage], which manages temporary files and writes our own state, and [Batch], which changes the host's
// files and keeps their backups.
package atomicfile

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"example.com/cfn-bootstrap/internal/sys/sharedfile"
)

// Stage hands out temporary file names. It records their directories in a list file, so that if the process is killed,
// the next Stage can find and remove the leftovers. It is safe for concurrent use.
type Stage struct {
	listsDir string
	id       string

	mu       sync.Mutex
	list     *os.File
	unsynced bool
	dirs     map[string]bool
	count    int
}

// NewStage returns a stage that keeps its list in listsDir, after removing the leftovers of dead stages listed there.
// If listsDir is empty, the stage keeps no list.
func NewStage(listsDir string) *Stage {
	s := &Stage{listsDir: listsDir, id: strings.ToLower(rand.Text()[:10]), dirs: map[string]bool{}}
	if listsDir == "" {
		return s
	}
	entries, _ := os.ReadDir(listsDir) // there may be none yet
	for _, entry := range entries {
		sweepList(filepath.Join(listsDir, entry.Name()))
	}
	return s
}

func sweepList(path string) {
	f, err := sharedfile.Open(path, os.O_RDONLY, 0)
	if err != nil {
		return
	}
	defer f.Close()
	if err := tryLock(f); err != nil {
		return // the stage that owns this list is still running
	}
	dirs, _ := os.ReadFile(path)
	for dir := range strings.SplitSeq(string(dirs), "\x00") {
		sweep(dir, filepath.Base(path))
	}
	_ = os.Remove(path)
}

func sweep(dir, id string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), tempPrefix(id)) {
			_ = os.RemoveAll(filepath.Join(dir, entry.Name()))
		}
	}
}

func tempPrefix(id string) string { return ".cfn-" + id + "-" }

// TempName returns an unused path in dir. The leading dot and final tilde hide it from cron, logrotate and the like.
func (s *Stage) TempName(dir string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.dirs[dir] {
		s.dirs[dir] = true
		s.record(dir)
	}
	s.count++
	return filepath.Join(dir, fmt.Sprintf("%s%d~", tempPrefix(s.id), s.count))
}

// record adds dir to the list. It ignores errors, because leftovers after a kill are no reason to fail a boot.
func (s *Stage) record(dir string) {
	if s.listsDir == "" {
		return
	}
	if s.list == nil {
		_ = os.Mkdir(s.listsDir, 0o700)
		f, err := sharedfile.Open(filepath.Join(s.listsDir, s.id), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
		if err != nil {
			return
		}
		_ = lock(f)
		s.list = f
	}
	_, _ = s.list.WriteString(dir + "\x00")
	s.unsynced = true
}

// syncList syncs the list. Call it before syncing temporary files, or a power cut could leave them unlisted. record
// doesn't sync, because that would cost a disk write for each directory.
func (s *Stage) syncList() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.list != nil && s.unsynced {
		_ = s.list.Sync()
		s.unsynced = false
	}
}

// Close removes the stage's remaining temporary files, and its list.
func (s *Stage) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for dir := range s.dirs {
		sweep(dir, s.id)
	}
	clear(s.dirs)
	if s.list != nil {
		_ = os.Remove(s.list.Name())
		_ = s.list.Close()
		s.list = nil
	}
}

// WriteFile replaces one of our own files, atomically and durably. It does nothing if the file already has that content
// and mode.
func (s *Stage) WriteFile(path string, data []byte, perm fs.FileMode) error {
	if info, err := os.Lstat(path); err == nil && hasMode(info, perm) && info.Size() == int64(len(data)) {
		if old, err := os.ReadFile(path); err == nil && bytes.Equal(old, data) {
			return nil
		}
	}
	if err := s.write(path, data, perm, true); err != nil {
		return err
	}
	return SyncDir(filepath.Dir(path))
}

func hasMode(info fs.FileInfo, perm fs.FileMode) bool {
	return info.Mode().IsRegular() && AttributesOf(info).Mode == Attributes{Mode: uint32(perm)}.Supported().Mode
}

// WriteFileUnsynced replaces a file atomically, but doesn't wait for the disk.
func (s *Stage) WriteFileUnsynced(path string, data []byte, perm fs.FileMode) error {
	return s.write(path, data, perm, false)
}

func (s *Stage) write(path string, data []byte, perm fs.FileMode, synced bool) error {
	temp := s.TempName(filepath.Dir(path))
	f, err := os.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return WrapPathError(path, err)
	}
	_, err = f.Write(data)
	if err == nil {
		err = f.Chmod(perm)
	}
	if err == nil && synced {
		err = f.Sync()
	}
	err = errors.Join(err, f.Close())
	if err == nil {
		err = rename(temp, path)
	}
	if err != nil {
		_ = os.Remove(temp)
	}
	return WrapPathError(path, err)
}

// WrapPathError rewords an error about a temporary file so that it names path, which the user knows. It returns nil if
// err is nil.
func WrapPathError(path string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot write %s: %w", path, withoutPath(err))
}

func syncFile(f *os.File) error {
	if err := f.Sync(); !isUnsupported(err) {
		return err
	}
	return nil // this file system doesn't support syncing
}
