package transport

import (
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"time"

	"example.com/cfn-bootstrap/internal/text/weburl"
)

// CannotConnect reports whether err means that the server was never reached.
func CannotConnect(err error) bool {
	op, ok := errors.AsType[*net.OpError](err)
	return ok && (op.Op == "dial" || op.Op == "proxyconnect")
}

// Explain rewords a request's error for the user. It removes the URL, and adds advice for common causes.
func Explain(err error) error {
	err = weburl.Cause(err)
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "proxyconnect" {
		return fmt.Errorf("cannot reach the proxy: %w", op.Err)
	}
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok && invalid.Reason == x509.Expired {
		return fmt.Errorf("%w (is this host's clock right? It says %s)", err, time.Now().UTC().Format(time.DateTime))
	}
	if name, ok := errors.AsType[x509.HostnameError](err); ok && hasOnlyCommonName(name.Certificate) {
		return fmt.Errorf("%w (the certificate has only a common name; reissue it with %s as a subjectAltName)",
			err, name.Host)
	}
	switch {
	case CannotConnect(err):
		return fmt.Errorf("%w (no route to the server: check DNS and the security group's outbound rules; "+
			"a private subnet needs a NAT gateway, a VPC endpoint or a proxy)", err)
	case errors.Is(err, os.ErrDeadlineExceeded):
		return fmt.Errorf("no progress for %v: %w", stallTimeout, err)
	case isTLSMismatch(err):
		return fmt.Errorf("%w (the server must offer TLS 1.2 or later, with AES or ChaCha20 and "+
			"ECDHE or RSA key exchange, and need no client certificate)", err)
	}
	return err
}

func hasOnlyCommonName(c *x509.Certificate) bool { return len(c.DNSNames)+len(c.IPAddresses) == 0 }

// isTLSMismatch reports whether client and server could not agree on TLS settings. It matches the error's text, because
// crypto/tls has no type for an alert that it receives.
func isTLSMismatch(err error) bool {
	text := err.Error()
	return strings.Contains(text, "tls: handshake failure") || strings.Contains(text, "protocol version")
}
