package test

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"example.com/cfn-bootstrap/internal/fakeaws"
)

// secret NAME VALUE|denied|allowed: a value, which may have Go's escapes in double quotes, is a new version.
func putSecret(ts *testscript.TestScript, _ bool, args []string) {
	name, value := args[0], args[1]
	if value == "denied" || value == "allowed" {
		worldOf(ts).UpdateSecret(name, func(s *fakeaws.Secret) { s.Denied = value == "denied" })
		return
	}
	if unquoted, err := strconv.Unquote(value); err == nil {
		value = unquoted
	}
	worldOf(ts).PutSecret(name, value)
}

// [!] leaks TEXT: checks that TEXT is in the last command's output, a log, the state, a signal or an uploaded report.
func leaks(ts *testscript.TestScript, negated bool, args []string) {
	w := worldOf(ts)
	places := w.Stored("s3://")
	places["stdout"] = []byte(ts.ReadFile("stdout"))
	places["stderr"] = []byte(ts.ReadFile("stderr"))
	for i, signal := range w.Signals() {
		places["signal "+strconv.Itoa(i)] = []byte(signal)
	}
	root := ts.Getenv("CFN_BOOTSTRAP_VAR")
	if root == "" {
		root = "/var"
	}
	logs, err := filepath.Glob(root + "/log/cfn-*")
	ts.Check(err)
	for _, top := range append(logs, root+"/log/cfn-init.log", root+"/lib/cfn-init") {
		ts.Check(filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() {
				places[path], err = os.ReadFile(path)
			}
			return err
		}))
	}
	var found []string
	for place, data := range places {
		if bytes.Contains(data, []byte(args[0])) {
			found = append(found, place)
		}
	}
	if (len(found) == 0) != negated {
		ts.Fatalf("%q is in %q", args[0], found)
	}
}

func TestSecretsAgainstMoto(t *testing.T) {
	withMoto(t, func(t *testing.T) {
		w := newWorld(t)
		const endpoint = "http://127.0.0.1:5000"
		w.start("exec " + moto + "/moto_server -H 127.0.0.1 -p 5000")
		w.eventually("curl -s " + endpoint)
		made := strings.Fields(w.boto(endpoint, `
ssm, manager = client('ssm'), client('secretsmanager')
for i in range(12):
    ssm.put_parameter(Name=f'/app/p{i}', Value=f'old{i}', Type='SecureString')
ssm.put_parameter(Name='/app/p0', Value='new0', Type='SecureString', Overwrite=True)
ssm.put_parameter(Name='list', Value='a,b', Type='StringList')
first = manager.create_secret(Name='db', SecretString='{"password": "first"}')
manager.put_secret_value(SecretId='db', SecretString='{"password": "second"}')
manager.create_secret(Name='binary', SecretBinary=b'\xff')
print(first['ARN'], first['VersionId'])`))
		apply := func(references ...string) string {
			content := "{{instance:" + strings.Join(references, "}} {{instance:") + "}}"
			w.SetMetadata("Web", marshal(t, initOf(object{"files": object{"/srv/f": object{"content": content}}})))
			output, _ := w.try("export AWS_ENDPOINT_URL_{SSM,SECRETS_MANAGER}=" + endpoint +
				"; cfn-init " + stackFlags + "; cat /srv/f")
			return output
		}
		references := []string{
			"ssm:/app/p0", "ssm:/app/p0:1", "ssm:list", "secretsmanager:db", "secretsmanager:" + made[0] + "::password",
			"secretsmanager:db:SecretString:password:AWSPREVIOUS", "secretsmanager:db::password::" + made[1],
		}
		want := `new0 old0 a,b {"password": "second"} second first first`
		for i := 1; i < 12; i++ {
			references = append(references, fmt.Sprint("ssm:/app/p", i))
			want += fmt.Sprint(" old", i)
		}
		if got := apply(references...); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
		output := apply("ssm:/app/gone", "ssm:/app/p1", "secretsmanager:gone", "secretsmanager:binary")
		for _, want := range []string{
			"{{instance:ssm:/app/gone}}: ssm:GetParameters finds no such parameter",
			"{{instance:secretsmanager:gone}}: secretsmanager:GetSecretValue in us-east-1: ResourceNotFoundException",
			"{{instance:secretsmanager:binary}}: the secret is binary",
		} {
			if !strings.Contains(output, want) {
				t.Errorf("got %s, want %s", output, want)
			}
		}
	})
}
