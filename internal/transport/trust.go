package transport

import (
	"bytes"
	"cmp"
	"crypto/x509"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"example.com/cfn-bootstrap/internal/sys/paths"
	"example.com/cfn-bootstrap/internal/text/textfile"
)

// roots is a snapshot of the trusted certificate authorities.
type roots struct {
	pool   *x509.CertPool
	source string // where they were read from, for messages
}

// trustStore caches the roots. [x509.SystemCertPool] won't do, as it never sees a CA that an earlier step adds.
type trustStore struct {
	mu     sync.Mutex
	cached *roots
}

// load returns the cached roots, reading them if necessary. If there is a bundle file, it skips the certificate
// directories: the bundle is nearly always enough, and the directories take twice as long again.
func (s *trustStore) load() (*roots, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.cached != nil {
		return s.cached, nil
	}
	location, err := locateRoots()
	if err != nil {
		return nil, err
	}
	if location.bundle != "" {
		location.dirs = nil
	}
	s.cached = location.read()
	return s.cached, nil
}

// reload reads the bundle and the directories again, unless another request has already replaced the failed roots.
func (s *trustStore) reload(failed *roots) (*roots, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.cached != nil && s.cached != failed {
		return s.cached, nil
	}
	location, err := locateRoots()
	if err != nil {
		return nil, err
	}
	s.cached = location.read()
	return s.cached, nil
}

func (s *trustStore) forget() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cached = nil
}

// rootsLocation is a bundle file, directories of certificates, or both.
type rootsLocation struct {
	bundle string
	dirs   []string
	// store names the operating system's certificate store, which the system's verifier reads each time. Empty means
	// that bundle and dirs are used.
	store string
}

func (l rootsLocation) read() *roots {
	if l.store != "" {
		return &roots{source: l.store}
	}
	r := &roots{pool: x509.NewCertPool(), source: l.bundle}
	files := []string{l.bundle}
	for _, dir := range l.dirs {
		r.source = cmp.Or(r.source, dir)
		entries, _ := os.ReadDir(dir) // most hosts have only one of the directories
		for _, entry := range entries {
			files = append(files, filepath.Join(dir, entry.Name()))
		}
	}
	for _, file := range files {
		data, _ := os.ReadFile(file) // an unreadable file adds no authorities
		data, _ = textfile.Decode(data)
		// A bundle that was joined with cat can have a byte order mark at the start of each part.
		r.pool.AppendCertsFromPEM(bytes.ReplaceAll(data, []byte("\uFEFF"), nil))
	}
	return r
}

func locateRoots() (rootsLocation, error) {
	for _, variable := range []string{"REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "AWS_CA_BUNDLE"} {
		if path := os.Getenv(variable); path != "" {
			location, err := rootsAt(path)
			if err != nil {
				return location, fmt.Errorf("%s: %w", variable, err)
			}
			return location, nil
		}
	}
	override := cmp.Or(os.Getenv("CA_OVERRIDE"), filepath.Join(paths.Config(), "ca-override.pem"))
	if location, err := rootsAt(override); err == nil {
		return location, nil
	}
	return systemRoots(), nil
}

func rootsAt(path string) (rootsLocation, error) {
	info, err := os.Stat(path)
	if err == nil && info.IsDir() {
		return rootsLocation{dirs: []string{path}}, nil
	}
	return rootsLocation{bundle: path}, err
}
