package cli_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/cfn-bootstrap/internal/cli"
	"example.com/cfn-bootstrap/internal/fakeaws"
	"example.com/cfn-bootstrap/internal/format/options"
)

// capture replaces a standard stream until the test ends, and returns a function that reads what it got.
func capture(t *testing.T, stream **os.File) func() string {
	t.Helper()
	file, err := os.Create(filepath.Join(t.TempDir(), "output"))
	if err != nil {
		t.Fatal(err)
	}
	original := *stream
	*stream = file
	t.Cleanup(func() {
		*stream = original
		file.Close()
	})
	return func() string {
		data, _ := os.ReadFile(file.Name()) // after an error, no expected output matches
		return string(data)
	}
}

func TestCommandLines(t *testing.T) {
	server, err := fakeaws.Start()
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	server.SetMetadata("Web", `{"App": {"Version": "1.2"}}`)
	t.Setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", "http://"+server.IMDS)
	t.Setenv("AWS_ENDPOINT_URL_CLOUDFORMATION", "http://"+server.Plain)

	for _, c := range []struct {
		line           string
		status         int
		stdout, stderr string // a substring of each, or empty for no output
	}{
		{"/opt/aws/bin/cfn-init --version", 0, "cfn-init ", ""},
		{"cfn-bootstrap hup --version", 0, "cfn-hup ", ""},
		{"cfn-bootstrap cfn-signal --help", 0, "--exit-code", ""},
		{"cfn-bootstrap", 2, "", "get-metadata"},
		{"cfn-bootstrap singal", 2, "", `there is no command "singal"`},
		{"cfn-init --no-such-flag", 2, "", "--no-such-flag"},
		{"cfn-init -s demo -r Web", 0, "", "nothing to do"},
		{"cfn-init -s demo", 1, "", "--resource"},
		{"cfn-get-metadata -s demo -r Web -k App.Version", 0, "1.2\n", ""},
		{"cfn-get-metadata -s demo -r Web -k App", 0, `"Version": "1.2"`, ""},
		{"cfn-get-metadata -s demo -r Web -k Other", 1, "", "has no key Other"},
		{"cfn-bootstrap status --json", 0, `"init": null`, ""},
	} {
		t.Run(c.line, func(t *testing.T) {
			t.Setenv("CFN_BOOTSTRAP_VAR", t.TempDir())
			stdout := capture(t, &os.Stdout)
			stderr := capture(t, &os.Stderr)
			status := cli.Bootstrap(strings.Fields(c.line))
			if status != c.status || !matches(stdout(), c.stdout) || !matches(stderr(), c.stderr) {
				t.Errorf("exit status %d\n--- stdout:\n%s--- stderr:\n%s", status, stdout(), stderr())
			}
		})
	}
}

func matches(output, part string) bool {
	if part == "" {
		return output == ""
	}
	return strings.Contains(output, part)
}

func TestEveryFlagWithARoleExists(t *testing.T) {
	flags := (^options.Role(0)).Flags()
	if len(flags) == 0 {
		t.Fatal("no flag has a role")
	}
	for _, name := range flags {
		if cli.Init().Lookup(name) == nil {
			t.Errorf("cfn-init has no --%s", name)
		}
	}
}
