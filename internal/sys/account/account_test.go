package account

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/sirupsen/logrus"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/internal/sys/proc"
)

const fakeGetent = `#!/bin/sh
case $* in
"passwd remote") echo remote:*:3000000000:3000000000::/home/remote:/bin/sh ;;
"passwd outage") exit 1 ;;
*) exit 2 ;;
esac
`

func testDatabase(t *testing.T) *Database {
	t.Helper()
	dir := t.TempDir()
	t.Setenv("PATH", dir)
	d := NewDatabase(&proc.Runner{Log: logrus.New()})
	d.passwd.path = dir + "/passwd"
	d.group.path = dir + "/group"
	err := errors.Join(
		os.WriteFile(dir+"/getent", []byte(fakeGetent), 0o755),
		os.WriteFile(d.passwd.path, []byte("broken\napp:x:500:500::/srv/app:/sbin/nologin\n"), 0o644),
		os.WriteFile(d.group.path, []byte("crew:x:600:app\nmail:x:8:\n"), 0o644))
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func TestUser(t *testing.T) {
	d := testDatabase(t)
	for name, want := range map[string]int{"app": 500, "remote": 3000000000} {
		if u, err := d.User(t.Context(), name); err != nil || u.UID != want {
			t.Errorf("%s is %+v, %v", name, u, err)
		}
	}
	if _, err := d.User(t.Context(), "new"); !errors.Is(err, ErrUnknown) {
		t.Errorf("an unknown user: %v", err)
	}
	if _, err := d.User(t.Context(), "outage"); err == nil || errors.Is(err, ErrUnknown) {
		t.Errorf("a failed lookup: %v", err)
	}
	if err := os.WriteFile(d.passwd.path, []byte("new:x:501:501::/home/new:/bin/sh\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	if got := d.ExpandHome(t.Context(), "~new/src"); got != "/home/new/src" {
		t.Errorf("a user who has just been added has %s", got)
	}
}

func TestPlanUser(t *testing.T) {
	d := testDatabase(t)
	for _, c := range []struct{ name, group, want string }{
		{"app", "crew", " []"},
		{"app", "mail", "usermod -G 8 app [crew]"},
		{"mail", "crew", "useradd -M -r --shell /sbin/nologin -g 8 -G 600 mail []"},
	} {
		user := initconfig.User{Entry: initconfig.Entry{Name: c.name}, Groups: []initconfig.Value[string]{{V: c.group}}}
		plan, err := d.PlanUser(t.Context(), user)
		if got := fmt.Sprint(strings.Join(plan.Args, " "), " ", plan.Dropped); err != nil || got != c.want {
			t.Errorf("%+v: got %q, %v", c, got, err)
		}
	}
}
