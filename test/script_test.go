package test

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/rogpeppe/go-internal/txtar"

	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/initconfig/pyvalue"
	"example.com/cfn-bootstrap/internal/fakeaws"
	"example.com/cfn-bootstrap/internal/format/template"
	"example.com/cfn-bootstrap/test/internal/testhost"
)

// TestScripts needs no root, and writes only in its temporary directories.
func TestScripts(t *testing.T) {
	t.Parallel()
	syscall.Umask(0o022)
	files, err := filepath.Glob("testdata/local/*.txtar")
	check(t, err)
	runScripts(t, files...)
}

// TestHosts runs each script on a host of its own. NAME.rebooted continues NAME.txtar after a reboot.
func TestHosts(t *testing.T) {
	t.Parallel()
	files, err := filepath.Glob("testdata/*-host/*.txtar")
	check(t, err)
	for _, file := range files {
		t.Run(strings.TrimSuffix(filepath.Base(file), ".txtar"), func(t *testing.T) {
			phases := []func(*testing.T){func(t *testing.T) { runScripts(t, file) }}
			if next := strings.TrimSuffix(file, "txtar") + "rebooted"; exists(next) {
				phases = append(phases, func(t *testing.T) { runScripts(t, next) })
			}
			onHost(t, strings.Contains(file, "systemd-host"), phases...)
		})
	}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// scriptCommand is a command for testscript's scripts. negated is true if a ! came before it.
type scriptCommand = func(ts *testscript.TestScript, negated bool, args []string)

// scriptCommands returns our additions to testscript's commands. To add one, write a function and list it here.
func scriptCommands() map[string]scriptCommand {
	return map[string]scriptCommand{
		"apply":      apply,
		"aws":        configureAWS,
		"config":     setConfig,
		"eventually": untilTrue,
		"exits":      exits,
		"fault":      injectFault,
		"instances":  addInstances,
		"is":         fileIs,
		"leaks":      leaks,
		"lifecycle":  setLifecycle,
		"metadata":   setMetadata,
		"redirect":   redirect,
		"rehearse":   runRehearsal,
		"release":    release,
		"resource":   changeResource,
		"secret":     putSecret,
		"serve":      serve,
		"sh":         shell,
		"show":       show,
		"terminate":  terminate,
		"tags":       setTags,
	}
}

func runScripts(t *testing.T, files ...string) {
	t.Helper()
	testscript.Run(t, testscript.Params{
		Files: joinContinuedLines(t, files),
		Cmds:  scriptCommands(),
		Setup: func(env *testscript.Env) error {
			w := newWorldIn(t, env.WorkDir)
			env.Values["world"] = w
			env.Vars = slices.Concat(env.Vars, w.env, []string{
				"CACHE=" + testhost.Cache,
				"EXPIRED=" + fakeaws.ExpiredHandleURL("Handle"),
				"HANDLE=" + fakeaws.HandleURL("Handle"),
				"INSTANCE=" + fakeaws.InstanceID,
				"STACK=--stack=demo",
				"STANDIN=" + w.Plain,
				"WEB=--resource=Web",
			})
			if testhost.Inside() { // for other users, and for units that name /opt/aws/bin
				w.sh(`chmod 755 . ..; [ -e /opt/aws/bin ] || { mkdir -p /opt/aws; cp -a "$BIN" /opt/aws/bin; }`)
			}
			return expandWork(env.WorkDir)
		},
	})
}

// joinContinuedLines returns copies of scripts in which a line that ends in " \" is joined to the next, since
// testscript can't continue a line. Blank lines make up for the joined ones, so that a failure has the original's
// line number.
func joinContinuedLines(t *testing.T, scripts []string) (copies []string) {
	t.Helper()
	continued := regexp.MustCompile(`(?m)^(.* \\\n)+.*$`)
	lineBreak := regexp.MustCompile(` \\\n *`)
	dir := t.TempDir()
	for _, script := range scripts {
		archive, err := txtar.ParseFile(script)
		check(t, err)
		archive.Comment = continued.ReplaceAllFunc(archive.Comment, func(lines []byte) []byte {
			blanks := bytes.Repeat([]byte("\n"), bytes.Count(lines, []byte("\n")))
			return append(lineBreak.ReplaceAll(lines, []byte(" ")), blanks...)
		})
		path := filepath.Join(dir, filepath.Base(script))
		check(t, os.WriteFile(path, txtar.Format(archive), 0o644))
		copies = append(copies, path)
	}
	return copies
}

// expandWork replaces $WORK in a script's files.
func expandWork(dir string) error {
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		data, err := os.ReadFile(path)
		return errors.Join(err, os.WriteFile(path, []byte(strings.ReplaceAll(string(data), "$WORK", dir)), 0o644))
	})
}

func worldOf(ts *testscript.TestScript) *world { return ts.Value("world").(*world) }

// exits STATUS PROGRAM ARG...
func exits(ts *testscript.TestScript, _ bool, args []string) {
	status := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		status = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(status) != args[0] {
		ts.Fatalf("exit status %d, want %s", status, args[0])
	}
	if stderr := ts.ReadFile("stderr"); strings.Contains(stderr, "goroutine ") {
		ts.Fatalf("it crashed")
	}
}

// [!] sh SCRIPT
func shell(ts *testscript.TestScript, negated bool, args []string) {
	ts.Check(checkCanFail(args[0]))
	if err := ts.Exec("bash", "-ec", args[0]); (err != nil) != negated {
		ts.Fatalf("unexpected result: %v", err)
	}
}

// eventually SCRIPT
func untilTrue(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(checkCanFail(args[0]))
	deadline := time.Now().Add(time.Minute)
	for time.Now().Before(deadline) {
		if err := ts.Exec("bash", "-ec", "{ "+args[0]+"; } >/dev/null 2>&1"); err == nil {
			return
		}
		time.Sleep(50 * time.Millisecond)
	}
	ts.Fatalf("never came true")
}

// is FILE|stdout LINE...: these are its lines, with or without a last newline.
func fileIs(ts *testscript.TestScript, _ bool, args []string) {
	got := strings.TrimSuffix(ts.ReadFile(args[0]), "\n")
	if want := strings.Join(args[1:], "\n"); got != want {
		ts.Fatalf("%s is %q, want %q", args[0], got, want)
	}
}

// served returns YAML, given in place or as a file's name, as CloudFormation would serve it.
func served(ts *testscript.TestScript, arg string) string {
	if !strings.HasPrefix(arg, "{") {
		arg = ts.ReadFile(arg)
	}
	variables := strings.NewReplacer("$WORK", ts.Getenv("WORK"), "${VALUE}", ts.Getenv("VALUE"))
	n, err := document.Parse("inline.yaml", []byte(variables.Replace(arg)))
	ts.Check(err)
	return pyvalue.JSON(template.AsServed(n))
}

// metadata ID YAML
func setMetadata(ts *testscript.TestScript, _ bool, args []string) {
	worldOf(ts).SetMetadata(args[0], served(ts, args[1]))
}

// config YAML: the resource Web's only config.
func setConfig(ts *testscript.TestScript, _ bool, args []string) {
	worldOf(ts).SetMetadata("Web", `{"AWS::CloudFormation::Init": {"config": `+served(ts, args[0])+`}}`)
}

// apply STATUS YAML FLAG...: config, and then cfn-init.
func apply(ts *testscript.TestScript, _ bool, args []string) {
	setConfig(ts, false, args[1:])
	exits(ts, false, slices.Concat([]string{args[0], "cfn-init"}, strings.Fields(stackFlags), args[2:]))
}

// resource ID status|id|updated VALUE
func changeResource(ts *testscript.TestScript, _ bool, args []string) {
	worldOf(ts).Update(args[0], func(r *fakeaws.Resource) {
		switch args[1] {
		case "status":
			r.Status = args[2]
		case "id":
			r.PhysicalID = args[2]
		default:
			var err error
			r.Updated, err = time.Parse(time.RFC3339, args[2])
			ts.Check(err)
		}
	})
}

// aws no-role|imdsv1|listing|no-listing|REGION
func configureAWS(ts *testscript.TestScript, _ bool, args []string) {
	worldOf(ts).Change(func(c *fakeaws.Config) {
		switch args[0] {
		case "no-role":
			c.NoRole = true
		case "listing", "no-listing":
			c.NoListing = args[0] == "no-listing"
		case "imdsv1":
			c.OnlyIMDSv1 = true
		default:
			c.Region = args[0]
		}
	})
}

// fault TARGET FAULT COUNT
func injectFault(ts *testscript.TestScript, _ bool, args []string) {
	count, err := strconv.Atoi(args[2])
	ts.Check(err)
	worldOf(ts).InjectFault(args[0], args[1], count)
}

// serve LOCATION FILE [HEADER VALUE]...
func serve(ts *testscript.TestScript, _ bool, args []string) {
	c := fakeaws.Content{Body: []byte(ts.ReadFile(args[1])), Header: http.Header{}}
	for pair := range slices.Chunk(args[2:], 2) {
		c.Header.Set(pair[0], pair[1])
	}
	worldOf(ts).Serve(args[0], c)
}

// redirect LOCATION URL
func redirect(ts *testscript.TestScript, _ bool, args []string) {
	worldOf(ts).Serve(args[0], fakeaws.Content{Redirect: args[1]})
}

// show signals|requests|PREFIX prints what the stand-in has received.
func show(ts *testscript.TestScript, _ bool, args []string) {
	w := worldOf(ts)
	lines := map[string][]string{"signals": w.Signals(), "requests": w.Requests()}[args[0]]
	stored := w.Stored(args[0])
	for _, location := range slices.Sorted(maps.Keys(stored)) {
		lines = append(lines, location, string(stored[location]))
	}
	stdout := ts.Stdout() // this call clears the last command's output, even if there is nothing to show
	for _, line := range lines {
		fmt.Fprintln(stdout, line)
	}
}
