//go:build unix

package services

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/sirupsen/logrus"

	"example.com/cfn-bootstrap/internal/sys/proc"
)

// The fakes follow chkconfig(8), where on and off set run levels 2 to 5, and service(8).
const (
	fakeChkconfig = `#!/bin/sh
etc=$(dirname "$0"); [ -e "$etc/init.d/$1" ] || exit 1
for level in 2 3 4 5; do
	mkdir -p "$etc/rc$level.d"; rm -f "$etc/rc$level.d/"[SK]??"$1"
	case $2 in on) link=S80 ;; off) link=K20 ;; *) exit 2 ;; esac
	ln -s "../init.d/$1" "$etc/rc$level.d/$link$1"
done
`
	fakeService = "#!/bin/sh\nexec \"$(dirname \"$0\")/init.d/$1\" \"$2\"\n"
	script      = `#!/bin/sh
case $1 in start|restart) touch "$0.up" ;; stop) rm "$0.up" ;; status) [ -e "$0.up" ] || exit 3 ;; *) exit 2 ;; esac
`
)

func writeScripts(t *testing.T, dir string, scripts map[string]string) {
	t.Helper()
	for name, text := range scripts {
		path := filepath.Join(dir, name)
		err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o755))
		if err != nil {
			t.Fatal(err)
		}
	}
}

func TestChkconfig(t *testing.T) {
	etc := t.TempDir()
	writeScripts(t, etc, map[string]string{"init.d/web": script, "chkconfig": fakeChkconfig, "service": fakeService})
	t.Setenv("PATH", etc)
	manager := initScripts{runner: &proc.Runner{Log: logrus.New()}, etc: etc}
	for _, step := range []struct {
		action Action
		want   Status
	}{
		{Enable, Status{Stopped: true, Enabled: true}},
		{Reload, Status{Running: true, Enabled: true}},
		{Disable, Status{Running: true, Disabled: true}},
		{Stop, Status{Stopped: true, Disabled: true}},
	} {
		doErr := manager.Do(t.Context(), step.action, "web")
		if got, err := manager.Status(t.Context(), "web"); doErr != nil || err != nil || got != step.want {
			t.Errorf("after %s: %+v, %v, %v", step.action, got, doErr, err)
		}
	}
}

func TestOnlyAPlainStatusCounts(t *testing.T) {
	for body, want := range map[string]Status{
		`case $1 in start) ;; esac`:                                {NoDaemon: true},
		`case $1 in start) ;; *) echo "Usage: web"; exit 1;; esac`: {NoDaemon: true},
		`case $1 in status) echo "web is not running";; esac`:      {NoDaemon: true},
		`case $1 in status) exit 1;; esac`:                         {Stopped: true},
		`case $1 in status) ;; esac`:                               {Running: true},
		`echo "web is running"`:                                    {Running: true, NoDaemon: true},
		`exit 3`:                                                   {Stopped: true, NoDaemon: true},
	} {
		etc := t.TempDir()
		writeScripts(t, etc, map[string]string{"init.d/web": "#!/bin/sh\n" + body, "service": fakeService})
		t.Setenv("PATH", etc)
		want.Disabled = true
		got, err := initScripts{runner: &proc.Runner{Log: logrus.New()}, etc: etc}.Status(t.Context(), "web")
		if err != nil || got != want {
			t.Errorf("%s: %+v, %v", body, got, err)
		}
	}
}

func TestDefinedBy(t *testing.T) {
	for _, c := range []struct {
		name, file string
		want       bool
	}{
		{"web", "/lib/systemd/system/web.service", true},
		{"web.service", "/etc/systemd/system/web.service.d/a.conf", true},
		{"web@80", "/etc/systemd/system/web@.service", true},
		{"php8.1-fpm", "/lib/systemd/system/php8.1-fpm.service", true},
		{"web.timer", "/etc/systemd/system/web.service", false},
		{"web", "/etc/web.d/a.conf", false},
	} {
		if DefinedBy(c.name, c.file) != c.want {
			t.Errorf("%+v", c)
		}
	}
}
