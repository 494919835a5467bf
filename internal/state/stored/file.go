package stored

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"example.com/cfn-bootstrap/internal/sys/atomicfile"
)

// Store is a directory of records. The first write creates the directory.
type Store struct {
	Dir   string
	Stage *atomicfile.Stage
	// Perm is the mode of the records' files. Zero means 0600.
	Perm fs.FileMode
	// Unwritable is the error that every write returns. Nil means that the store can be written.
	Unwritable error
}

// File is a handle on one record, which need not exist. T must be a struct.
// A method that writes or removes the record returns a [NewerError] if a newer release wrote it.
type File[T any] struct {
	store   Store
	name    string
	version int
}

// NewFile returns a handle on the record with the given name and format version. It doesn't touch the disk.
func NewFile[T any](store Store, name string, version int) File[T] {
	return File[T]{store, name, version}
}

// Path returns the path of the record's file.
func (f File[T]) Path() string { return filepath.Join(f.store.Dir, f.name) }

// Load reads the record. On an error it returns the zero T. The error matches [fs.ErrNotExist] if there is no record
// and [ErrDamaged] if it can't be parsed; otherwise it is a [NewerError] or an I/O error.
func (f File[T]) Load() (T, error) {
	data, err := os.ReadFile(f.Path())
	if err != nil {
		var none T
		return none, err
	}
	return Decode[T](f.Path(), data, f.version)
}

// LoadOrZero is like [File.Load], but returns the zero T and no error if there is no record.
func (f File[T]) LoadOrZero() (T, error) {
	record, err := f.Load()
	return record, unlessMissing(err)
}

// Save replaces the record atomically, and returns once it is on the disk.
func (f File[T]) Save(record T) error { return f.save(record, f.store.Stage.WriteFile) }

// SaveUnsynced replaces the record atomically. A power cut may bring the old record back.
func (f File[T]) SaveUnsynced(record T) error { return f.save(record, f.store.Stage.WriteFileUnsynced) }

func (f File[T]) save(record T, write func(string, []byte, fs.FileMode) error) error {
	data, err := encode(record, f.version)
	if err := cmp.Or(err, f.prepare()); err != nil {
		return err
	}
	return write(f.Path(), data, cmp.Or(f.store.Perm, 0o600))
}

// MoveTo renames the record over another, without syncing to disk. A missing record is not an error.
func (f File[T]) MoveTo(to File[T]) error {
	if err := cmp.Or(f.checkWritable(), to.prepare()); err != nil {
		return err
	}
	return unlessMissing(os.Rename(f.Path(), to.Path()))
}

// Remove deletes the record. A missing record is no error.
func (f File[T]) Remove() error {
	if err := f.checkWritable(); err != nil {
		return err
	}
	return unlessMissing(os.Remove(f.Path()))
}

// RemoveSynced is like [File.Remove], but syncs the directory, so that a power cut can't bring the record back.
func (f File[T]) RemoveSynced() error {
	if err := f.Remove(); err != nil {
		return err
	}
	return unlessMissing(atomicfile.SyncDir(filepath.Dir(f.Path())))
}

func (f File[T]) prepare() error {
	if err := f.checkWritable(); err != nil {
		return err
	}
	return os.MkdirAll(filepath.Dir(f.Path()), 0o700)
}

// checkWritable returns an error if the store is unwritable, or a newer release wrote the record.
// A damaged record may be replaced.
func (f File[T]) checkWritable() error {
	if f.store.Unwritable != nil {
		return f.store.Unwritable
	}
	data, _ := os.ReadFile(f.Path()) // what can't be read has no version
	return checkVersion(f.Path(), data, f.version)
}

func unlessMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// Table is a subdirectory of a store, with a record of one type for each key.
type Table[T any] struct {
	store   Store
	dir     string
	version int
}

// NewTable returns the table with the given directory and format version.
func NewTable[T any](store Store, dir string, version int) Table[T] {
	return Table[T]{store, dir, version}
}

// At returns a handle on the record for a key. The file is named by the key's hash, so the key may hold any characters.
func (t Table[T]) At(key ...string) File[T] {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", key))
	return t.AtHash(hex.EncodeToString(sum[:16]))
}

// AtHash is like [Table.At], for a key that the caller has already hashed to hexadecimal digits.
func (t Table[T]) AtHash(hash string) File[T] { return t.named(hash + ".json") }

func (t Table[T]) named(name string) File[T] {
	return NewFile[T](t.store, filepath.Join(t.dir, name), t.version)
}

// Files returns a handle on every record in the table.
func (t Table[T]) Files() []File[T] {
	entries, _ := os.ReadDir(filepath.Join(t.store.Dir, t.dir)) // until the first write, there is no directory
	var files []File[T]
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == ".json" {
			files = append(files, t.named(entry.Name()))
		}
	}
	return files
}

// All returns the records that can be read, and an error for any that can't.
func (t Table[T]) All() ([]T, error) {
	var records []T
	var errs []error
	for _, file := range t.Files() {
		record, err := file.Load()
		if err == nil {
			records = append(records, record)
		}
		errs = append(errs, unlessMissing(err))
	}
	return records, errors.Join(errs...)
}
