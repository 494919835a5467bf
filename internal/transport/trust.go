package transport

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// tlsConfig verifies the server itself, in place of crypto/tls, for two
// reasons. Loading a whole trust store costs more than all the rest of a
// signal; and a store loaded once would miss a CA that an earlier step adds.
func tlsConfig(host string) *tls.Config {
	return &tls.Config{
		ServerName:         host,
		MinVersion:         tls.VersionTLS12,
		InsecureSkipVerify: true, //nolint:gosec // VerifyConnection does the whole check
		VerifyConnection:   func(state tls.ConnectionState) error { return verify(host, state.PeerCertificates) },
	}
}

func verify(host string, chain []*x509.Certificate) error {
	if host == "" || len(chain) == 0 {
		return errors.New("there is no host name or certificate to verify")
	}
	store, err := findStore()
	if err != nil {
		return err
	}
	options := x509.VerifyOptions{DNSName: host, Intermediates: x509.NewCertPool(), Roots: x509.NewCertPool()}
	for _, cert := range chain[1:] {
		options.Intermediates.AddCert(cert)
	}
	addIssuers(options.Roots, store.file, chain)
	if _, err = chain[0].Verify(options); err == nil {
		return nil
	}
	for _, dir := range store.dirs {
		entries, _ := os.ReadDir(dir) // most hosts have only one of them
		for _, entry := range entries {
			addIssuers(options.Roots, filepath.Join(dir, entry.Name()), chain)
		}
	}
	if _, err = chain[0].Verify(options); err == nil {
		return nil
	}
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok && invalid.Reason == x509.Expired {
		return fmt.Errorf("%w (is this host's clock right? It says %s)", err, time.Now().UTC().Format(time.DateTime))
	}
	if _, ok := errors.AsType[x509.UnknownAuthorityError](err); ok {
		return fmt.Errorf("%w (the trusted authorities are those in %s)", err, store)
	}
	return err
}

// addIssuers adds the certificates in a PEM file that could have issued one in the chain.
// An issuer holds its own name byte for byte, so the others need not even be parsed.
func addIssuers(pool *x509.CertPool, file string, chain []*x509.Certificate) {
	f, err := os.Open(file)
	if err != nil {
		return // what can't be read vouches for nothing
	}
	defer f.Close()
	// encoding/pem would allocate twice the bundle's size, which shows in the time and memory of a signal.
	var text, der []byte
	lines := bufio.NewScanner(f)
	lines.Buffer(make([]byte, 32<<10), 1<<20)
	for lines.Scan() {
		switch line := bytes.TrimSpace(lines.Bytes()); {
		case bytes.HasSuffix(line, []byte("-----BEGIN CERTIFICATE-----")):
			text = text[:0]
		case !bytes.HasPrefix(line, []byte("-----END CERTIFICATE-----")):
			text = append(text, line...)
		default:
			der, _ = base64.StdEncoding.AppendDecode(der[:0], text) // a damaged one fails to parse
			text = text[:0]
			if !slices.ContainsFunc(chain, func(c *x509.Certificate) bool { return bytes.Contains(der, c.RawIssuer) }) {
				continue
			}
			if cert, err := x509.ParseCertificate(bytes.Clone(der)); err == nil {
				pool.AddCert(cert)
			}
		}
	}
}

// store is a bundle to try first, and directories to search if that fails.
type store struct {
	file string
	dirs []string
}

func (s store) String() string {
	if s.file == "" {
		return s.dirs[0]
	}
	return s.file
}

func findStore() (store, error) {
	for _, variable := range []string{"REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "AWS_CA_BUNDLE"} {
		if path := os.Getenv(variable); path != "" {
			s, err := storeAt(path)
			if err != nil {
				err = fmt.Errorf("%s: %w", variable, err)
			}
			return s, err
		}
	}
	if s, err := storeAt(cmp.Or(os.Getenv("CA_OVERRIDE"), "/etc/cfn/ca-override.pem")); err == nil {
		return s, nil
	}
	system := store{file: os.Getenv("SSL_CERT_FILE"), dirs: filepath.SplitList(os.Getenv("SSL_CERT_DIR"))}
	if len(system.dirs) == 0 {
		system.dirs = []string{"/etc/ssl/certs", "/etc/pki/tls/certs"}
	}
	for _, path := range []string{
		"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem",
		"/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", "/etc/ssl/cert.pem",
	} {
		if _, err := os.Stat(path); err == nil && system.file == "" {
			system.file = path
		}
	}
	return system, nil
}

func storeAt(path string) (store, error) {
	info, err := os.Stat(path)
	if err == nil && info.IsDir() {
		return store{dirs: []string{path}}, nil
	}
	return store{file: path}, err
}
