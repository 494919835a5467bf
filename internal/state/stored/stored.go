// Package stored keeps the JSON records that cfn-init, cfn-hup and the bridge need between runs.
//
// Each record has a Go type and a format version. A record that a newer release wrote is never read, replaced or
// removed, so that a downgrade loses nothing.
package stored

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
)

// ErrDamaged marks a record that isn't the JSON that it should be.
var ErrDamaged = errors.New("damaged")

// NewerError reports that a record has a newer format version than this release can read.
type NewerError struct {
	Path string
	// Version is the record's format version. Known is the newest version that this release reads.
	Version, Known int
}

func (e NewerError) Error() string {
	return fmt.Sprintf("%s has format version %d, from a newer cfn-bootstrap; this one knows version %d, "+
		"and leaves the file as it is", e.Path, e.Version, e.Known)
}

// IsNewer reports whether err is a [NewerError].
func IsNewer(err error) bool {
	_, newer := errors.AsType[NewerError](err)
	return newer
}

// Decode parses a record. It returns a [NewerError] if the record's format is newer than version, and an error that
// matches [ErrDamaged] if the JSON doesn't parse. The path is used only in errors.
func Decode[T any](path string, data []byte, version int) (T, error) {
	var record, none T
	if err := checkVersion(path, data, version); err != nil {
		return none, err
	}
	if err := json.Unmarshal(data, &record); err != nil {
		return none, fmt.Errorf("%s is %w: %w", path, ErrDamaged, err)
	}
	return record, nil
}

// encode returns a record's JSON, with "version" as the first member.
func encode(record any, version int) ([]byte, error) {
	data, err := marshal(record)
	if err != nil {
		return nil, err
	}
	if bytes.HasPrefix(data, openingOf(version)) { // some types, such as report.Run, have their own Version field
		return data, nil
	}
	if bytes.HasPrefix(data, []byte("{}")) {
		return fmt.Appendf(nil, "{\"version\":%d}\n", version), nil
	}
	return slices.Concat(openingOf(version), data[1:]), nil
}

func marshal(record any) ([]byte, error) {
	if own, ok := record.(json.Marshaler); ok { // the encoder would check all of its JSON again
		return own.MarshalJSON()
	}
	var buffer bytes.Buffer
	encoder := json.NewEncoder(&buffer)
	encoder.SetEscapeHTML(false) // the bridge's answers must come back byte for byte
	err := encoder.Encode(record)
	return buffer.Bytes(), err
}

// openingOf returns the bytes with which [encode] starts a record.
func openingOf(version int) []byte { return fmt.Appendf(nil, `{"version":%d,`, version) }

func checkVersion(path string, data []byte, known int) error {
	if bytes.HasPrefix(data, openingOf(known)) { // the usual case needs no parsing
		return nil
	}
	var header struct{ Version int }
	_ = json.Unmarshal(data, &header) // a newer record may have any other fields
	if header.Version > known {
		return NewerError{path, header.Version, known}
	}
	return nil
}
