package standin

import (
	"errors"
	"os"
	"path/filepath"

	"example.com/cfn-bootstrap/internal/testhost"
)

// Environment returns the variables that lead a program on this machine to the stand-in
// and nowhere else, with its state and logs under dir.
func (s *Server) Environment(dir string) ([]string, error) {
	ca := filepath.Join(dir, ".ca.pem")
	return []string{
		"AWS_EC2_METADATA_SERVICE_ENDPOINT=http://" + s.IMDS, "http_proxy=http://" + s.Plain, "https_proxy=http://" + s.Plain,
		"CA_OVERRIDE=" + ca, "CFN_BOOTSTRAP_VAR=" + filepath.Join(dir, "var"),
	}, os.WriteFile(ca, s.CA(), 0o644)
}

// StartOnHost takes the usual ports of a test host, and makes that host believe in the stand-in.
func StartOnHost() (*Server, error) {
	if !testhost.Inside() {
		return nil, errors.New("this changes /etc, so it is only for a test host")
	}
	s, err := listen("127.0.0.1:8169", "127.0.0.1:80", "127.0.0.1:443")
	if err != nil {
		return nil, err
	}
	names := "127.0.0.1 cloudformation.us-east-1.amazonaws.com " + handleHost + " files.example.test" +
		" private.s3.amazonaws.com private.s3.us-east-1.amazonaws.com\n"
	return s, errors.Join(appendTo("/etc/hosts", []byte(names)), appendTo("/etc/ssl/certs/ca-certificates.crt", s.CA()),
		os.Setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", "http://"+s.IMDS))
}

func appendTo(path string, data []byte) error {
	old, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return os.WriteFile(path, append(old, data...), 0o644)
}
