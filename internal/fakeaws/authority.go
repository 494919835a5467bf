package fakeaws

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"sync"
	"time"
)

// authority is a certificate authority that issues a certificate for whatever name a client asks for.
type authority struct {
	key    *ecdsa.PrivateKey
	root   *x509.Certificate
	issued sync.Map
}

func newAuthority() (*authority, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	a := &authority{key: key, root: &x509.Certificate{
		Subject: pkix.Name{CommonName: "stand-in " + rand.Text()},
		IsCA:    true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}}
	der, err := a.sign(a.root)
	if err != nil {
		return nil, err
	}
	a.root, err = x509.ParseCertificate(der)
	return a, err
}

func (a *authority) sign(c *x509.Certificate) ([]byte, error) {
	c.NotBefore = time.Now().Add(-time.Hour)
	c.NotAfter = time.Now().Add(24 * time.Hour)
	return x509.CreateCertificate(rand.Reader, c, a.root, &a.key.PublicKey, a.key)
}

// issue returns a DER certificate for the names. The empty name stands for 127.0.0.1, since a client that dials an IP
// address sends no server name.
func (a *authority) issue(names ...string) ([]byte, error) {
	leaf := &x509.Certificate{Subject: pkix.Name{CommonName: "server"}}
	for _, name := range names {
		if name == "" {
			leaf.IPAddresses = []net.IP{net.IPv4(127, 0, 0, 1)}
		} else {
			leaf.DNSNames = append(leaf.DNSNames, name)
		}
	}
	return a.sign(leaf)
}

func (a *authority) certificateFor(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
	if cert, ok := a.issued.Load(hello.ServerName); ok {
		return cert.(*tls.Certificate), nil
	}
	der, err := a.issue(hello.ServerName)
	if err != nil {
		return nil, err
	}
	cert := &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: a.key}
	a.issued.Store(hello.ServerName, cert)
	return cert, nil
}

// CA returns the certificate that clients must trust, as PEM.
func (s *Server) CA() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.authority.root.Raw})
}

// KeyPair returns a certificate for the names and its key, as PEM, for another server to use.
func (s *Server) KeyPair(names ...string) ([]byte, error) {
	cert, err := s.authority.issue(names...)
	if err != nil {
		return nil, err
	}
	key, err := x509.MarshalPKCS8PrivateKey(s.authority.key)
	if err != nil {
		return nil, err
	}
	pair := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert})
	return append(pair, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...), nil
}
