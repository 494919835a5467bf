package state

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"example.com/cfn-bootstrap/internal/secret"
	"example.com/cfn-bootstrap/internal/state/stored"
	"example.com/cfn-bootstrap/internal/sys/atomicfile"
	"example.com/cfn-bootstrap/internal/sys/paths"
)

// maxSearched is the size of the largest file that can be given a secret: a rendered template.
const maxSearched = 32 << 20

// SecretFiles is the paths that have ever been given a secret. None is forgotten when the Metadata drops its
// secret, since a rollback or a person can bring the old content back. The zero SecretFiles is empty.
type SecretFiles struct {
	table stored.Table[secretFile]
	// byName holds the records under their file's last name, as the rest of a path has many spellings.
	byName map[string][]*secretFile
	// backups is the path of [BackupDir].
	backups string
}

type secretFile struct {
	Path string `json:"path"`
	// Marks recognise the values that the file has been given.
	Marks secret.Marks `json:"marks,omitempty"`
	// Given has the last contents with a secret that it was given, oldest first.
	Given []Given `json:"given,omitempty"`
	// Clean is the digest of the last content that the file was given, if that had no secret.
	Clean string `json:"clean,omitempty"`
}

// Given is one content of a file with secrets: the digest of that, and one of the values in it.
type Given struct {
	Content string `json:"content"`
	Values  string `json:"values"`
}

// maxGiven is how many contents of a file are recognised. Only rollbacks bring back any but the last.
const maxGiven = 16

// GivenOf describes content, by its digest, that has the values in it.
func GivenOf(digest string, values []secret.Value) Given {
	hash := sha256.New()
	for _, value := range values {
		fmt.Fprintf(hash, "%q", value.Reveal())
	}
	return Given{digest, hex.EncodeToString(hash.Sum(nil)[:8])}
}

// SecretFiles returns those that are on record now. The error is that of the records which can't be read.
func (d *Dir) SecretFiles() (SecretFiles, error) {
	s := SecretFiles{
		table:  stored.NewTable[secretFile](d.store(), "secret-files", 1),
		byName: map[string][]*secretFile{}, backups: d.Path(BackupDir),
	}
	records, err := s.table.All()
	for _, record := range records {
		s.add(&record)
	}
	return s, err
}

func nameOf(path string) string { return paths.Key(filepath.Base(path)) }

func (s SecretFiles) add(record *secretFile) {
	s.byName[nameOf(record.Path)] = append(s.byName[nameOf(record.Path)], record)
}

// find returns a path's record, or nil.
func (s SecretFiles) find(path string) *secretFile {
	records := s.byName[nameOf(path)]
	isSame := func(r *secretFile) bool { return paths.Key(paths.Real(r.Path)) == paths.Key(paths.Real(path)) }
	if i := slices.IndexFunc(records, isSame); i >= 0 {
		return records[i]
	}
	return nil
}

func (s SecretFiles) save(record *secretFile) error {
	return s.table.At(paths.Key(filepath.Clean(record.Path))).Save(*record)
}

// Lists reports whether path has ever been given a secret.
func (s SecretFiles) Lists(path string) bool { return s.find(path) != nil }

// MayHold reports whether path is listed, and now has other content than what it was last given without a secret.
func (s SecretFiles) MayHold(path string) bool {
	record := s.find(path)
	if record == nil {
		return false
	}
	now, err := atomicfile.TakeFingerprint(path)
	return err != nil || now.Kind != atomicfile.Absent && now.Digest != record.Clean
}

// NoteSecrets records durably that path is about to be given the values, in content with the digest.
func (s SecretFiles) NoteSecrets(path, digest string, values []secret.Value) error {
	record := s.find(path)
	isNew := record == nil
	if isNew {
		record = &secretFile{Path: path}
		s.add(record)
	}
	marks, added := record.Marks.With(values)
	given := GivenOf(digest, values)
	isLast := len(record.Given) > 0 && record.Given[len(record.Given)-1] == given
	if !isNew && !added && isLast && record.Clean == "" {
		return nil
	}
	record.Marks, record.Clean = marks, ""
	record.Given = append(slices.DeleteFunc(record.Given, func(g Given) bool { return g == given }), given)
	record.Given = record.Given[max(0, len(record.Given)-maxGiven):]
	return s.save(record)
}

// NoteClean records that a listed path is about to be given content without a secret.
func (s SecretFiles) NoteClean(path, digest string) error {
	record := s.find(path)
	if record == nil || record.Clean == digest {
		return nil
	}
	record.Clean = digest
	return s.save(record)
}

// Values returns the secrets that are in the listed files and their backups now.
func (s SecretFiles) Values() []secret.Value {
	var values []secret.Value
	for _, records := range s.byName {
		for _, record := range records {
			inState := paths.Below(s.backups, record.Path)
			for _, path := range []string{record.Path, record.Path + ".bak", inState, inState + ".bak"} {
				values = append(values, record.Marks.Find(contentOf(path))...)
			}
		}
	}
	return values
}

// Given returns the contents with a secret that path has been given, oldest first.
func (s SecretFiles) Given(path string) []Given {
	if record := s.find(path); record != nil {
		return record.Given
	}
	return nil
}

// ValuesIn returns the secrets in text that any listed file has ever been given.
func (s SecretFiles) ValuesIn(text []byte) []secret.Value {
	var values []secret.Value
	for _, records := range s.byName {
		for _, record := range records {
			values = append(values, record.Marks.Find(text)...)
		}
	}
	return values
}

// HasOtherValue reports whether a version of a listed path, in the named file,
// holds a secret that is not among the current values.
func (s SecretFiles) HasOtherValue(path, version string, current []secret.Value) bool {
	record := s.find(path)
	return record != nil && len(record.Marks.Without(current).Find(contentOf(version))) > 0
}

// contentOf returns nothing for what is not a file that can be read.
func contentOf(path string) []byte {
	info, err := os.Lstat(path)
	if err != nil || !info.Mode().IsRegular() {
		return nil
	}
	f, err := atomicfile.OpenSame(path, info)
	if err != nil {
		return nil
	}
	defer f.Close()
	content, _ := io.ReadAll(io.LimitReader(f, maxSearched))
	return content
}
