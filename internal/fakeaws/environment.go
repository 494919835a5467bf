package fakeaws

import (
	"os"
	"path/filepath"
)

// Environment returns the environment variables that point a program on this machine at the stand-in and nowhere else,
// with its state and logs under dir. It writes the stand-in's CA certificate to dir.
func (s *Server) Environment(dir string) ([]string, error) {
	ca := filepath.Join(dir, ".ca.pem")
	return []string{
		"AWS_EC2_METADATA_SERVICE_ENDPOINT=http://" + s.IMDS,
		"http_proxy=http://" + s.Plain, "https_proxy=http://" + s.Plain,
		"CA_OVERRIDE=" + ca, "CFN_BOOTSTRAP_VAR=" + filepath.Join(dir, "var"),
	}, os.WriteFile(ca, s.CA(), 0o644)
}

// Hosts returns the names that a test host's /etc/hosts must point at the stand-in, if the host doesn't use the proxy.
func Hosts() []string {
	return []string{
		"cloudformation.us-east-1.amazonaws.com", HandleHost, "files.example.test",
		"ssm.us-east-1.amazonaws.com", "secretsmanager.us-east-1.amazonaws.com",
		"autoscaling.us-east-1.amazonaws.com", "logs.us-east-1.amazonaws.com",
		"private.s3.amazonaws.com", "private.s3.us-east-1.amazonaws.com", "my-bucket.s3.us-east-1.amazonaws.com",
	}
}
