package atomicfile

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"

	"example.com/cfn-bootstrap/internal/sys/safepath"
)

// Kind is a kind of file.
type Kind string

// The kinds of file. The zero Kind, Absent, means that nothing is at the path.
const (
	Absent    Kind = ""
	File      Kind = "file"
	Directory Kind = "directory"
	Link      Kind = "link"
	Special   Kind = "special"
)

// Fingerprint is a summary of a path's state, for detecting whether it has changed. It is stored as JSON.
type Fingerprint struct {
	Kind Kind `json:"kind,omitempty"`
	Attributes
	// Digest is the SHA-256 of a file's content or a link's target.
	Digest string `json:"sha256,omitempty"`
	// Size and ModTime (in Unix nanoseconds) are set only for a regular file. They let [Fingerprint.Refresh] skip
	// hashing, and are ignored in comparisons.
	Size    int64 `json:"size,omitempty"`
	ModTime int64 `json:"modTime,omitempty"`
}

// SameContent reports whether f and g have the same kind and digest.
func (f Fingerprint) SameContent(g Fingerprint) bool { return f.Kind == g.Kind && f.Digest == g.Digest }

// Same reports whether f and g have the same kind, digest and attributes.
func (f Fingerprint) Same(g Fingerprint) bool {
	return f.SameContent(g) && f.Attributes == g.Attributes
}

// Stat is like [TakeFingerprint], but leaves the digest empty.
func Stat(path string) (Fingerprint, error) {
	f, _, err := stat(path)
	return f, err
}

func stat(path string) (Fingerprint, fs.FileInfo, error) {
	info, err := safepath.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) || IsNotDirectory(err) {
		return Fingerprint{}, nil, nil
	}
	if err != nil {
		return Fingerprint{}, nil, err
	}
	f := Fingerprint{Kind: Special, Attributes: AttributesOf(info)}
	switch info.Mode().Type() {
	case 0:
		f.Kind = File
		f.Size = info.Size()
		f.ModTime = info.ModTime().UnixNano()
	case fs.ModeDir:
		f.Kind = Directory
	case fs.ModeSymlink:
		f.Kind = Link
	}
	return f, info, nil
}

// TakeFingerprint returns the fingerprint of path, without following a link there. A missing path is not an error: its
// Kind is [Absent].
func TakeFingerprint(path string) (Fingerprint, error) { return Fingerprint{}.Refresh(path) }

// Refresh is like [TakeFingerprint], but reuses f's digest if the file's size and modification time still match f's.
func (f Fingerprint) Refresh(path string) (Fingerprint, error) {
	now, info, err := stat(path)
	switch {
	case err != nil:
	case now.Kind == File && f.Kind == File && now.Size == f.Size && now.ModTime == f.ModTime:
		now.Digest = f.Digest
	case now.Kind == File:
		now.Digest, err = digestFile(path, info)
	case now.Kind == Link:
		var target string
		if target, err = os.Readlink(path); err == nil {
			now.Digest, err = Digest(strings.NewReader(target))
		}
	}
	return now, err
}

func digestFile(path string, info fs.FileInfo) (string, error) {
	f, err := OpenSame(path, info)
	if err != nil {
		return "", err
	}
	defer f.Close()
	return Digest(io.LimitReader(f, info.Size())) // the limit also sizes the buffer
}

// Digest returns the [Fingerprint.Digest] of content, or of a link's target.
func Digest(content io.Reader) (string, error) {
	hash := sha256.New()
	_, err := io.Copy(hash, content)
	return hex.EncodeToString(hash.Sum(nil)), err
}
