package atomicfile

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sirupsen/logrus"

	"example.com/cfn-bootstrap/internal/sys/proc"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestRestrictedTo(t *testing.T) {
	us := os.Geteuid()
	for _, c := range []struct {
		name             string
		old, limit, want Attributes
		acl              bool
	}{
		{"the same", Attributes{0, 7, 0o640}, Attributes{0, 7, 0o640}, Attributes{0, 7, 0o640}, false},
		{"a tighter mode", Attributes{0, 0, 0o644}, Attributes{0, 0, 0o600}, Attributes{0, 0, 0o600}, false},
		{"a looser mode", Attributes{0, 0, 0o600}, Attributes{0, 0, 0o644}, Attributes{0, 0, 0o600}, false},
		{"a public file", Attributes{7, 7, 0o640}, Attributes{0, 0, 0o644}, Attributes{7, 7, 0o640}, false},
		{"another group", Attributes{0, 7, 0o644}, Attributes{0, 8, 0o640}, Attributes{0, 7, 0o600}, false},
		{"a group shut out", Attributes{0, 7, 0o644}, Attributes{0, 8, 0o604}, Attributes{0, 7, 0o600}, false},
		{"another owner", Attributes{7, 0, 0o4700}, Attributes{8, 0, 0o4700}, Attributes{us, 0, 0o700}, false},
		{"root's own", Attributes{0, 0, 0o600}, Attributes{8, 0, 0o600}, Attributes{0, 0, 0o600}, false},
		{"an ACL", Attributes{0, 0, 0o640}, Attributes{0, 0, 0o640}, Attributes{0, 0, 0o600}, true},
	} {
		if got := c.old.restrictedTo(c.limit, c.acl); got != c.want {
			t.Errorf("%s: got %o, want %o", c.name, got, c.want)
		}
	}
}

func TestNewParentsAreLabelled(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	tool := filepath.Join(dir, "restorecon")
	must(t, os.WriteFile(tool, []byte("#!/bin/sh\n[ $1 = -n ] || echo \"$*\" >>$0.calls\n"), 0o755))
	t.Setenv("PATH", dir)
	b := Batch{Stage: NewStage(""), Labeler: Labeler{Enabled: true, Runner: &proc.Runner{Log: logrus.New()}}}
	must(t, b.MkdirAll(dir+"/home/.ssh/"))
	move := Move{Temp: b.TempName(dir + "/home/.ssh"), Path: dir + "/home/.ssh/authorized_keys"}
	must(t, os.WriteFile(move.Temp, nil, 0o600))
	b.Add(move)
	must(t, b.Commit(t.Context()))
	if calls, _ := os.ReadFile(tool + ".calls"); string(calls) != "-R -- "+dir+"/home\n" {
		t.Errorf("restorecon got %q", calls)
	}
}

func TestAFailedCommitLeavesNoLitter(t *testing.T) {
	dir := t.TempDir()
	b := Batch{Stage: NewStage("")}
	for _, name := range []string{"first", "missing/second", "third"} {
		move := Move{Temp: b.TempName(dir), Path: filepath.Join(dir, name)}
		must(t, os.WriteFile(move.Temp, nil, 0o600))
		b.Add(move)
	}
	if err := b.Commit(t.Context()); err == nil || !strings.Contains(err.Error(), "missing/second: no such file") {
		t.Errorf("got %v", err)
	}
	if left, _ := os.ReadDir(dir); len(left) != 1 || left[0].Name() != "first" {
		t.Errorf("it left %v", left)
	}
}

func TestTheNextStageSweepsOnlyAfterADeadOne(t *testing.T) {
	lists := t.TempDir()
	first := NewStage(lists)
	temp := first.TempName(t.TempDir())
	must(t, os.WriteFile(temp, nil, 0o600))
	NewStage(lists)
	if _, err := os.Stat(temp); err != nil {
		t.Errorf("a live stage's file was swept: %v", err)
	}
	must(t, first.list.Close()) // as a kill does
	NewStage(lists)
	if _, err := os.Stat(temp); err == nil {
		t.Error("a dead stage's file was left")
	}
}
