package hup

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"os"
	"path/filepath"

	"example.com/cfn-bootstrap/internal/state/stored"
	"example.com/cfn-bootstrap/internal/sys/atomicfile"
)

// pendingChange is a changed value that is saved in a small file of its own until the store's file is rewritten. The
// store's file holds the values of all hooks, so rewriting it for each hook would take quadratic time.
type pendingChange struct {
	Key string `json:"key"`
	// Replaces is the digest of the key's value in the store's file when this change was saved. If the file now has
	// another value, the file is newer, and this change is ignored.
	Replaces string `json:"replaces"`
	// Value is the JSON that the file is to have. Empty means that the key is dropped.
	Value string `json:"value"`
}

func digestOf(value jsonText) string {
	sum := sha256.Sum256([]byte(value.text()))
	return hex.EncodeToString(sum[:])
}

// savePending returns once a key's value is on the disk, in a record of its own.
func (s *store) savePending(key string) error {
	return s.pending.At(key).Save(pendingChange{key, digestOf(s.inFile[key]), s.values[key].text()})
}

// loadPending applies the pending changes that an interrupted poll left, and reports whether there were any.
func (s *store) loadPending() (found bool, _ error) {
	files := s.pending.Files()
	for _, file := range files {
		change, err := file.Load()
		switch {
		case errors.Is(err, stored.ErrDamaged):
			s.log.Warnf("a hook may run again: %v", err)
		case err != nil:
			return false, err
		case change.Replaces != digestOf(s.inFile[change.Key]), modifiedAfter(s.path, file.Path()):
			// A cfn-hup that doesn't read these records has run since, and the file is right.
		case change.Value == "":
			delete(s.values, change.Key)
		default:
			s.values[change.Key] = newJSONText(change.Value)
		}
	}
	return len(files) > 0, nil
}

func modifiedAfter(path, other string) bool {
	info, err := os.Stat(path)
	otherInfo, otherErr := os.Stat(other)
	return err == nil && otherErr == nil && info.ModTime().After(otherInfo.ModTime())
}

// removePending deletes the pending changes, and syncs their directory. A change that reappeared after a power cut
// could match the store's file again after a later change, and be applied by mistake.
func (s *store) removePending() error {
	files := s.pending.Files()
	if len(files) == 0 {
		return nil
	}
	for _, file := range files {
		if err := file.Remove(); err != nil {
			return err
		}
	}
	return atomicfile.SyncDir(filepath.Dir(files[0].Path()))
}
