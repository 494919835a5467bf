package state

import (
	"path/filepath"

	"example.com/cfn-bootstrap/internal/state/stored"
	"example.com/cfn-bootstrap/internal/sys/paths"
)

// SecretFiles is the paths that have been given a secret. Metadata that no longer
// refers to one doesn't tell that the file on the disk still holds it.
type SecretFiles struct {
	table stored.Table[secretFile]
	// records holds the path of each record in the table.
	records map[string]bool
}

type secretFile struct {
	Path string `json:"path"`
}

// SecretFiles returns those that are on record now.
func (d *Dir) SecretFiles() SecretFiles {
	s := SecretFiles{stored.NewTable[secretFile](d.store(), "secret-files", 1), map[string]bool{}}
	for _, record := range s.table.Files() {
		s.records[record.Path()] = true
	}
	return s
}

func (s SecretFiles) recordOf(path string) stored.File[secretFile] {
	return s.table.At(paths.Key(filepath.Clean(path)))
}

// Has reports whether the file at path may hold a secret.
func (s SecretFiles) Has(path string) bool {
	return len(s.records) > 0 && s.records[s.recordOf(path).Path()]
}

// Add records a path durably.
func (s SecretFiles) Add(path string) error {
	if s.Has(path) {
		return nil
	}
	s.records[s.recordOf(path).Path()] = true
	return s.recordOf(path).Save(secretFile{path})
}

// Remove forgets a path.
func (s SecretFiles) Remove(path string) error {
	delete(s.records, s.recordOf(path).Path())
	return s.recordOf(path).Remove()
}
