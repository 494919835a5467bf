package check_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/internal/app/check"
	"example.com/cfn-bootstrap/internal/app/lint"
	"example.com/cfn-bootstrap/internal/app/session"
)

const (
	goodMetadata = "AWS::CloudFormation::Init: {config: {commands: {a: {command: date}}}}\n"
	badMetadata  = "AWS::CloudFormation::Init: {config: {files: {/a: {content: x, mode: rw}}}}\n"
	template     = "Resources:\n" +
		"  Good:\n    Type: AWS::EC2::Instance\n    Metadata:\n      " + goodMetadata +
		"  Bad:\n    Type: AWS::EC2::Instance\n    Metadata:\n      " + badMetadata
)

func write(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "input.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func only(resource string) check.Options {
	return check.Options{Options: lint.Options{Resource: resource}}
}

func errorsIn(t *testing.T, o check.Options, paths ...string) (found []initconfig.Diagnostic) {
	t.Helper()
	findings, err := check.Files(t.Context(), session.New(session.Options{}), o, paths)
	if err != nil {
		t.Fatal(err)
	}
	for _, finding := range findings {
		if finding.Severity == initconfig.Error {
			found = append(found, finding)
		}
	}
	return found
}

func TestEachFilesKindIsDetected(t *testing.T) {
	unparsable := write(t, "a: [")
	bad := write(t, badMetadata)
	stack := write(t, template)
	found := errorsIn(t, check.Options{}, unparsable, write(t, goodMetadata), bad, stack)
	if len(found) != 3 {
		t.Fatalf("want an error in each of three files: %v", found)
	}
	if found[0].Code != "syntax" || found[0].Pos.File != unparsable {
		t.Errorf("for the file that doesn't parse: %v", found[0])
	}
	if found[1].Pos.File != bad || found[1].Pos.Line != 1 {
		t.Errorf("for the Metadata: %v", found[1])
	}
	if found[2].Pos.File != stack || found[2].Pos.Line != 9 {
		t.Errorf("for the template: %v", found[2])
	}
}

func TestAResourceNarrowsTheCheck(t *testing.T) {
	for resource, want := range map[string]int{"Good": 0, "Bad": 1} {
		if found := errorsIn(t, only(resource), write(t, template)); len(found) != want {
			t.Errorf("%s: want %d errors, got %v", resource, want, found)
		}
	}
}

func TestWhatCannotBeCheckedIsAnError(t *testing.T) {
	missing := filepath.Join(t.TempDir(), "missing")
	if found := errorsIn(t, check.Options{}, missing); len(found) != 1 || found[0].Pos.File != missing {
		t.Errorf("a missing file: %v", found)
	}
	s := session.New(session.Options{})
	_, err := check.Files(t.Context(), s, only("Other"), []string{write(t, template)})
	if err == nil || !strings.Contains(err.Error(), "Other") {
		t.Errorf("an unknown resource: %v", err)
	}
}
