package state

import (
	"os"
	"path/filepath"
	"testing"

	"example.com/cfn-bootstrap/initconfig/pyvalue"
	"example.com/cfn-bootstrap/internal/state/report"
	"example.com/cfn-bootstrap/internal/state/stored"
	"example.com/cfn-bootstrap/internal/sys/paths"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T) *Dir {
	t.Helper()
	d, err := Open(paths.Var(t.TempDir()))
	check(t, err)
	t.Cleanup(d.Close)
	return d
}

func put(t *testing.T, path, text string) {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(path), 0o700))
	check(t, os.WriteFile(path, []byte(text), 0o600))
}

func TestHistory(t *testing.T) {
	d := open(t)
	origin := Origin{Stack: "demo", StackID: "first", Resource: "Web"}
	expect := func(what string, o Origin, want string) {
		t.Helper()
		h, err := d.History(o)
		check(t, err)
		if got := pyvalue.JSON(h.Applied) + " " + pyvalue.JSON(h.Attempted); got != want {
			t.Errorf("%s: got %s, want %s", what, got, want)
		}
	}
	check(t, d.BeginAttempt(origin, []byte("1")))
	expect("during a first run", origin, "null 1")
	check(t, d.FailAttempt(origin))
	expect("after it failed", origin, "1 null")
	check(t, d.BeginAttempt(origin, []byte("2")))
	check(t, d.FailAttempt(origin))
	expect("after a failed update", origin, "1 2")
	check(t, d.BeginAttempt(origin, []byte("3")))
	check(t, d.CompleteAttempt(origin))
	expect("after a good one", origin, "3 null")
	expect("another resource", Origin{"demo", "first", "Other"}, "null null")
	expect("a later stack of the same name", Origin{"demo", "second", "Web"}, "null null")
}

func TestRestartsInVersion1(t *testing.T) {
	d := open(t)
	const name = "owed/64cf2a8f8105e3ae4abb75f4bb5248db.json"
	put(t, d.Path(name), `{"version":1,"config":"c","service":"s","full":true}`)
	pending, err := d.PendingRestarts()
	if err != nil || len(pending) != 1 || pending[0] != (Restart{"c", "s", true}) {
		t.Fatalf("%+v, %v", pending, err)
	}
	check(t, d.ClearRestart(pending[0]))
	if _, err := os.Stat(d.Path(name)); err == nil {
		t.Error("it is still pending")
	}
}

func TestNewerVersionsAreNeitherReadNorReplaced(t *testing.T) {
	const newer = `{"version":2,"steps":{}}`
	d := open(t)
	origin := Origin{Stack: "demo", Resource: "Web"}
	restart := Restart{Config: "c", Service: "s"}
	names := []string{
		d.Path(report.FileName), d.applied().At("demo", "Web").Path(), d.attempted().At("demo", "Web").Path(),
		d.restarts().At("c", "s").Path(),
	}
	for _, name := range names {
		put(t, name, newer)
	}
	_, lastRunErr := d.LastRun()
	_, historyErr := d.History(origin)
	_, restartsErr := d.PendingRestarts()
	for i, err := range []error{
		lastRunErr, historyErr, restartsErr, d.SaveRun(report.Start()), d.BeginAttempt(origin, []byte("1")),
		d.CompleteAttempt(origin), d.AddRestart(restart), d.ClearRestart(restart),
	} {
		if !stored.IsNewer(err) {
			t.Errorf("call %d: %v", i, err)
		}
	}
	for _, name := range names {
		if data, _ := os.ReadFile(name); string(data) != newer {
			t.Errorf("%s has become %q", name, data)
		}
	}
}

func TestAFailedWriteIsReturned(t *testing.T) {
	d := open(t)
	check(t, os.WriteFile(d.Path("owed"), nil, 0o600))
	if d.AddRestart(Restart{}) == nil {
		t.Error("no error, though a file is in the directory's place")
	}
}
