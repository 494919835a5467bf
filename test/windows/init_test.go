//go:build windows

package windows

import (
	"archive/zip"
	"bytes"
	_ "embed"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"example.com/cfn-bootstrap/internal/fakeaws"
	"example.com/cfn-bootstrap/internal/sys/acl"
)

//go:embed testdata/sample.msi
var sampleMSI []byte

func TestLargeDownload(t *testing.T) {
	w := newWorld(t)
	content := strings.Repeat("0123456789\n", 2<<20)
	w.Serve("s3://public/large", fakeaws.Content{Body: []byte(content)})
	w.apply(0, object{"files": object{w.path("large"): object{"source": "https://public.s3.amazonaws.com/large"}}})
	if got, err := os.ReadFile(w.path("large")); string(got) != content || len(w.Requests()) < 3 {
		t.Errorf("got %d bytes, and %v, from %q", len(got), err, w.Requests())
	}
}

func TestFiles(t *testing.T) {
	w := newWorld(t)
	w.Serve("files.example.test/raw", fakeaws.Content{Body: []byte("a\nb\n")})
	w.write("old.txt", "old")
	config := object{"users": object{"app": object{}}, "files": object{
		w.path(`new\dir\text.txt`):               object{"content": "a\nb\n"},
		filepath.ToSlash(w.path(`NEW\Dir\%OS%`)): object{"content": "YQpiCg==", "encoding": "base64"},
		w.path("download"):                       object{"source": "https://files.example.test/raw", "owner": "x"},
		w.path("old.txt"):                        object{"content": "read-only", "mode": "000400"},
	}}
	w.expectIn(w.apply(3, config, "--drift"), "old.txt")
	w.expectIn(w.apply(0, config), "users: ignored on Windows", "owner: ignored on Windows")
	w.expect(`new\dir\text.txt`, "a\r\nb\r\n")
	w.expect(`new\dir\%OS%`, "a\nb\n")
	w.expect("download", "a\nb\n")
	w.expect("old.txt.bak", "old")
	w.apply(0, config, "--drift")

	w.apply(0, object{"files": object{w.path("old.txt"): object{"content": "again", "mode": "000644"}}}, "--prune")
	w.expect("old.txt", "again")
	if exists(w.path("download")) {
		t.Error("--prune left a file that the Metadata has dropped")
	}
	w.expectIn(w.apply(1, object{"files": object{`%TEMP%\x`: object{"content": "x"}}}), "not expanded")
	w.expectIn(w.apply(1, object{"files": object{"C:\temp": object{"content": "x"}}}), "must be absolute")
	w.expectIn(w.apply(1, object{"files": object{`?:\x`: object{"content": "x"}}}), `?:\x`)
	w.expectIn(w.apply(1, object{"packages": object{"yum": object{"git": []string{}}}}), "Windows has no such")
}

func TestCommands(t *testing.T) {
	w := newWorld(t)
	check(t, os.Mkdir(w.path("with space"), 0o777))
	withEnv := command(`echo %GREETING%>env.txt`)
	withEnv["env"] = object{"GREETING": "hello"}
	withEnv["cwd"] = w.path("with space")
	skipped := command("echo ran>skipped.txt")
	skipped["test"] = "exit 1"
	w.apply(0, object{"commands": object{
		"quotes": command(`echo "a  b\" ^& c>"with space\out.txt"&& echo d\\>>"with space\out.txt"`),
		"env":    withEnv, "skipped": skipped,
		"list": command([]string{"cmd", "/c", "echo", "listed>list.txt"}),
	}})
	w.expect(`with space\out.txt`, "\"a  b\\\" & c\r\nd\\\\\r\n")
	w.expect(`with space\env.txt`, "hello\r\n")
	w.expect("list.txt", "listed\r\n")
	w.expect("skipped.txt", "")

	said := w.apply(1, object{"commands": object{"bad": command("echo no such table&& exit 7")}}, "--signal")
	w.expectIn(said, "command bad exited with status 7", "| no such table")
	w.expectIn(strings.Join(w.Signals(), "\n"), "Web FAILURE from "+fakeaws.InstanceID+" by identity")
	w.expectIn(w.run(1, "cfn-bootstrap", "status"), "config config, command bad")
	log, err := os.ReadFile(`C:\cfn\log\cfn-init-cmd.log`)
	check(t, err)
	w.expectIn(string(log), "no such table")
}

func TestDeadlineEndsTheWholeJob(t *testing.T) {
	w := newWorld(t)
	w.write("tick.cmd", ":again\r\necho tick>>ticks.txt\r\ngoto again\r\n")
	said := w.apply(1, object{"commands": object{"loop": command("cmd /c tick.cmd")}}, "--command-timeout", "3s")
	w.expectIn(said, "ran past the --command-timeout")
	before := w.read("ticks.txt")
	time.Sleep(time.Second)
	if after := w.read("ticks.txt"); before == "" || after != before {
		t.Errorf("the command's child wrote %d bytes before the deadline, and had %d after", len(before), len(after))
	}
}

func TestTheDefaultPauseIsCutShortByTheDeadline(t *testing.T) {
	w := newWorld(t)
	said := w.apply(1, object{"commands": object{"quick": object{"command": "echo ran>ran.txt"}}}, "--timeout", "10s")
	w.expectIn(said, "command quick", "--timeout")
	w.expect("ran.txt", "ran\r\n")
}

func zipOf(t *testing.T, names ...string) fakeaws.Content {
	t.Helper()
	var b bytes.Buffer
	z := zip.NewWriter(&b)
	for _, name := range names {
		member, err := z.Create(name)
		check(t, err)
		if !strings.HasSuffix(name, `\`) {
			_, err = member.Write([]byte(name))
			check(t, err)
		}
	}
	check(t, z.Close())
	return fakeaws.Content{Body: b.Bytes()}
}

func TestSources(t *testing.T) {
	w := newWorld(t)
	config := object{"sources": object{w.path(`site\app`): "s3://private/app.zip"}}
	w.Serve("s3://private/app.zip", zipOf(t, `empty\`, `bin\a.txt`, "Bin/b.txt"))
	w.apply(0, config)
	w.expect(`site\app\bin\a.txt`, `bin\a.txt`)
	w.expect(`site\app\bin\b.txt`, "Bin/b.txt")
	_, err := os.ReadDir(w.path(`site\app\empty`))
	check(t, err)
	w.apply(0, config, "--drift")

	for _, name := range []string{
		`..\out`, `bin\..\..\out`, `.. \out`, w.path("out"), `C:out`, `\out`, `\\localhost\c$\out`,
		`\\?\` + w.path("out"), "NUL", `bin\COM1`, `bin\a.txt:stream`, `bin.\a.txt`,
	} {
		w.Serve("s3://private/app.zip", zipOf(t, "first", name))
		w.expectIn(w.apply(1, config), "lies outside")
		if exists(w.path("out")) || exists(w.path(`site\out`)) || exists(w.path(`site\app\first`)) {
			t.Fatalf("the archive with %s changed the host", name)
		}
	}
}

func TestMSI(t *testing.T) {
	w := newWorld(t)
	w.Serve("files.example.test/sample.msi", fakeaws.Content{Body: sampleMSI})
	config := object{"packages": object{"msi": object{"sample": "https://files.example.test/sample.msi"}}}
	w.expectIn(w.apply(3, config, "--drift"), "sample")
	w.apply(0, config)
	if !exists(`C:\Program Files\cfn-sample\sample.txt`) {
		t.Error("the package's file is missing")
	}
	w.write("same product.msi", string(sampleMSI))
	w.apply(0, object{"packages": object{"msi": object{"other": w.path("same product.msi")}}}, "--drift")

	w.write("page.msi", "<html>Not found</html>")
	said := w.apply(1, object{"packages": object{"msi": object{"bad": w.path("page.msi")}}})
	w.expectIn(said, "is not an msi package")
}

func TestRollbackAndReports(t *testing.T) {
	w := newWorld(t)
	w.write("site.conf", "good")
	w.Serve("s3://private/app.zip", zipOf(t, "a/b.txt"))
	mark := command("echo done>mark.txt")
	mark["undo"] = "del mark.txt"
	said := w.apply(1, object{
		"sources":  object{w.path("app"): "s3://private/app.zip"},
		"files":    object{w.path("site.conf"): object{"content": "bad"}, w.path(`new\file`): object{"content": "x"}},
		"commands": object{"mark": mark},
	}, "--rollback", "--wait-for", "cmd:findstr good site.conf", "--wait-timeout", "2s", "--wait-settle", "0",
		"--report-to", "s3://private/reports/")
	w.expectIn(said, "rolled back")
	w.expect("site.conf", "good")
	for _, name := range []string{"site.conf.bak", "new", "app", "mark.txt"} {
		if exists(w.path(name)) {
			t.Errorf("%s is left", name)
		}
	}
	if len(w.Stored("s3://private/reports/")) == 0 {
		t.Error("no report was uploaded")
	}

	w.apply(0, object{"files": object{w.path("site.conf"): object{"content": "better"}}}, "--rollback")
	w.run(0, "cfn-bootstrap", "rollback")
	w.expect("site.conf", "good")
}

func TestSecrets(t *testing.T) {
	w := newWorld(t)
	w.PutSecret("/db/password", "hunter22")
	leak := command("echo %PASSWORD%&& exit 1")
	leak["env"] = object{"PASSWORD": "{{instance:ssm:/db/password}}"}
	path := `C:\cfn-test-secret.txt` // where every user could read another file
	said := w.apply(1, object{
		"files":    object{path: object{"content": "{{instance:ssm:/db/password}}"}},
		"commands": object{"leak": leak},
	})
	data, err := os.ReadFile(path)
	check(t, err)
	if string(data) != "hunter22" || strings.Contains(said, "hunter22") || !strings.Contains(said, "| ****") {
		t.Errorf("the file holds %q, and cfn-init said:\n%s", data, said)
	}
	t.Run("access", func(t *testing.T) {
		if underWine() {
			t.Skip("Wine keeps no access lists")
		}
		for _, private := range []string{path, `C:\cfn\cfn-init`, `C:\cfn\cfn-init\data\metadata.json`} {
			if acl.IsOpenToAll(private) {
				t.Errorf("every user can open %s", private)
			}
		}
		if acl.IsOpenToAll(`C:\cfn\log\cfn-init-cmd.log`) {
			t.Error("every user can read what commands print")
		}
		if !acl.IsOpenToAll(`C:\cfn\log`) {
			t.Error("an ordinary directory counts as private too, so this test shows nothing")
		}
	})
}

func TestASignalIsLeftWithTheRunThatWaitsForAReboot(t *testing.T) {
	w := newWorld(t)
	w.apply(0, object{"commands": object{
		"1": object{"command": "echo reboot", "waitAfterCompletion": "forever"},
		"2": command("exit 7"),
	}})
	w.run(0, "cfn-signal", "-e", "0", "--stack", "demo", "--resource", "Web")
	if signals := w.Signals(); len(signals) > 0 {
		t.Fatalf("signals before the end: %q", signals)
	}
	w.run(1, "cfn-init", "--resume")
	if signals := w.Signals(); len(signals) != 1 || !strings.HasPrefix(signals[0], "Web FAILURE") {
		t.Errorf("the signals are %q", signals)
	}
}

func TestOtherHelpers(t *testing.T) {
	w := newWorld(t)
	w.SetMetadata("Web", `{"Colour": "blue"}`)
	w.expectIn(w.run(0, "CFN-Get-Metadata", "--stack", "demo", "--resource", "Web", "--key", "Colour"), "blue")
	w.run(0, "cfn-signal", "-e", "0", "--data", "a b", fakeaws.HandleURL("h"))
	w.expectIn(strings.Join(w.Signals(), "\n"), "SUCCESS", `"a b"`)
	w.expectIn(w.apply(1, object{}, "--watch"), "not available on Windows")
	w.expectIn(w.run(1, "cfn-bootstrap", "install"), "use the MSI")

	// Without the override, the system's own store decides, and it doesn't know the stand-in.
	w.env = append(w.env, "CA_OVERRIDE=")
	w.expectIn(w.apply(1, object{}, "--timeout", "10s"), "certificate")
}
