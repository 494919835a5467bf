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

// maxSearched is how many bytes of a file are searched for secrets.
// It is the size limit of a rendered template, the largest file that can be given a secret.
const maxSearched = 32 << 20

// SecretFiles lists the paths to which cfn-init has ever written a secret. A path stays listed when the Metadata drops
// its secret, since a rollback or a person can restore the old content. The zero SecretFiles is empty.
type SecretFiles struct {
	table stored.Table[secretFile]
	// byName indexes the records by base name, as the directory part of a path can be spelt in many ways.
	byName map[string][]*secretFile
	// backups is the path of [BackupDir].
	backups string
}

type secretFile struct {
	Path string `json:"path"`
	// Marks recognise the secret values that have been written to the file, without containing them.
	Marks secret.Marks `json:"marks,omitempty"`
	// Given describes the file's most recent versions that had a secret, oldest first.
	Given []Given `json:"given,omitempty"`
	// Clean is the digest of the content last written to the file. It is empty if that content had a secret.
	Clean string `json:"clean,omitempty"`
}

// Given describes one version of a file that cfn-init wrote with secrets in it.
// Content is the digest of the whole file, and Values a digest of the secret values.
type Given struct {
	Content string `json:"content"`
	Values  string `json:"values"`
}

// maxGiven is how many versions of a file are remembered. Only a rollback restores a version before the latest.
const maxGiven = 16

// GivenOf returns the [Given] for content that has this digest and contains these values.
func GivenOf(digest string, values []secret.Value) Given {
	hash := sha256.New()
	for _, value := range values {
		fmt.Fprintf(hash, "%q", value.Reveal())
	}
	return Given{digest, hex.EncodeToString(hash.Sum(nil)[:8])}
}

// SecretFiles loads the list of files that have held a secret.
// Unreadable records are skipped and reported in the error.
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

// Lists reports whether a secret has ever been written to path.
func (s SecretFiles) Lists(path string) bool { return s.find(path) != nil }

// MayHold reports whether the file at path may contain a secret. That is true of a listed path, unless the file is
// missing or still has the secret-free content that cfn-init last wrote.
func (s SecretFiles) MayHold(path string) bool {
	record := s.find(path)
	if record == nil {
		return false
	}
	now, err := atomicfile.TakeFingerprint(path)
	return err != nil || now.Kind != atomicfile.Absent && now.Digest != record.Clean
}

// NoteSecrets durably records that path is about to get content that has this digest and contains these secret values.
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

// NoteClean records that path is about to get content without a secret. It does nothing if path is not listed.
func (s SecretFiles) NoteClean(path, digest string) error {
	record := s.find(path)
	if record == nil || record.Clean == digest {
		return nil
	}
	record.Clean = digest
	return s.save(record)
}

// Values reads the listed files and their backups, and returns the secret values that it finds in them.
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

// Given returns the most recent versions of path that had a secret, oldest first. It returns nil if path is not listed.
func (s SecretFiles) Given(path string) []Given {
	if record := s.find(path); record != nil {
		return record.Given
	}
	return nil
}

// ValuesIn searches text for secret values that have ever been written to a listed file, and returns those it finds.
func (s SecretFiles) ValuesIn(text []byte) []secret.Value {
	var values []secret.Value
	for _, records := range s.byName {
		for _, record := range records {
			values = append(values, record.Marks.Find(text)...)
		}
	}
	return values
}

// HasOtherValue reports whether the file named version, which is path itself or an old copy of it, contains a secret
// value that was once written to path and is not in current.
func (s SecretFiles) HasOtherValue(path, version string, current []secret.Value) bool {
	record := s.find(path)
	return record != nil && len(record.Marks.Without(current).Find(contentOf(version))) > 0
}

// contentOf returns up to maxSearched bytes of the file at path, or nil if it is not a readable regular file.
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
