package session_test

import (
	"errors"
	"os"
	"strings"
	"testing"

	"example.com/cfn-bootstrap/internal/app/session"
	"example.com/cfn-bootstrap/internal/aws/cfn"
	"example.com/cfn-bootstrap/internal/sys/paths"
)

func TestWithoutALogNothingIsWritten(t *testing.T) {
	dir := t.TempDir()
	t.Setenv(paths.VarVariable, dir)
	session.New(session.Options{}).Log.Info("a dry run")
	if entries, err := os.ReadDir(dir); err != nil || len(entries) > 0 {
		t.Errorf("it left %v, %v", entries, err)
	}
}

func TestEachStateErrorIsLoggedOnce(t *testing.T) {
	t.Setenv(paths.VarVariable, t.TempDir())
	s := session.New(session.Options{LogName: session.InitLog})
	for _, err := range []error{errors.New("disk full"), nil, errors.New("read-only"), errors.New("disk full")} {
		s.WarnState(err)
	}
	s.LogError(nil)
	s.Log.Debug("only for --verbose")
	data, err := os.ReadFile(s.Paths.Log(session.InitLog))
	if err != nil {
		t.Fatal(err)
	}
	lines := strings.Split(strings.TrimSpace(string(data)), "\n")
	if len(lines) != 2 || !strings.HasSuffix(lines[0], "disk full") || !strings.HasSuffix(lines[1], "read-only") {
		t.Errorf("the log is:\n%s", data)
	}
}

func TestTheClientIsSharedAndSetsTheRegion(t *testing.T) {
	t.Setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", "http://127.0.0.1:9")
	s := session.New(session.Options{AWS: session.AWS{Options: cfn.Options{
		Stack: "arn:aws:cloudformation:eu-west-1:123456789012:stack/demo/id",
		URL:   "http://127.0.0.1:9", AccessKey: "key", SecretKey: "secret",
	}}})
	first, err := s.CloudFormation()
	if err != nil {
		t.Fatal(err)
	}
	if second, _ := s.CloudFormation(); second != first {
		t.Error("it made a second client")
	}
	if err := first.Prepare(t.Context()); err != nil || s.Region() != "eu-west-1" {
		t.Errorf("the region is %q, %v", s.Region(), err)
	}
}
