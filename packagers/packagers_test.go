package packagers

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sirupsen/logrus"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/internal/sys/proc"
)

func quietHost() Host {
	log := logrus.New()
	log.SetOutput(io.Discard)
	return Host{Runner: &proc.Runner{Log: log}, Log: log}
}

// packages takes "name" or "name=version".
func packages(list string) (found []initconfig.Package) {
	for spec := range strings.FieldsSeq(list) {
		name, version, pinned := strings.Cut(spec, "=")
		p := initconfig.Package{Entry: initconfig.Entry{Name: name}}
		if pinned {
			p.Versions = []initconfig.Value[string]{{V: version}}
		}
		found = append(found, p)
	}
	return found
}

func TestCompareVersions(t *testing.T) {
	rising := strings.Fields("0.9 1.0~rc1 1.0 1.0-1 1.0-2.el9 1.0-10 1.0^git1 1.0a 1.0.1 1.02 1.10 2 1:0.1")
	for i, a := range rising {
		for j, b := range rising {
			if got := compareVersions(a, b); got < 0 != (i < j) || got > 0 != (i > j) {
				t.Errorf("%s against %s is %d", a, b, got)
			}
		}
	}
}

func TestWhatCountsAsInstalled(t *testing.T) {
	db := parseRPMs("nginx 1 1.24.0 1.amzn2023 x86_64 nginx webserver\n")
	d := parseDebs("nginx\tamd64\thold ok installed\t1.22.1-9\thttpd (= 1), x\n")[0]
	for _, c := range []struct {
		has     func(string) bool
		yes, no string
	}{
		{
			db.has, "nginx nginx.x86_64 nginx-1.24.0 nginx-1:1.24.0-1.amzn2023.x86_64 ngin* *x nginx-1.2* webserver",
			"ngin nginx-1.24 nginx.i686 nginx-mod* nginx-0:1.24.0 [",
		},
		{d.satisfies, "nginx nginx:amd64 nginx=1.22 nginx=1.*-9", "ngin nginx:i386 nginx=1.23 httpd"},
		{
			func(spec string) bool { return distribution{"Py_Yaml", "6.0"}.satisfies(packages(spec)[0]) },
			"py-yaml py.yaml=6.0.0 py-yaml=6.* a=https://x/py_yaml-6.0-py3-none-any.whl?q " +
				"a=https://x/Py_Yaml-6.0.tar.gz",
			"pyyaml py-yaml=6.0.1 py-yaml[extra] py-yaml=https://x/latest.tar.gz " +
				"py-yaml=https://x/py_yaml-6.0.1.tar.gz",
		},
	} {
		for spec := range strings.FieldsSeq(c.yes + " " + c.no) {
			if want := strings.Contains(" "+c.yes+" ", " "+spec+" "); c.has(spec) != want {
				t.Errorf("%s is not %v", spec, want)
			}
		}
	}
	gems := parseGems("\n*** LOCAL GEMS ***\n\njson (2.7.1 x86_64-linux, default: 2.6.0)\n")
	if got := fmt.Sprint(gems); got != "map[json:[2.7.1 2.6]]" {
		t.Error(got)
	}
}

func TestCompleteVersion(t *testing.T) {
	const table = " a | 1.10-1 | x\n a | 1.1.2-1 | x\n a | 1.1-3 | x\n b | 1.1 | x\n b | 1.1-1 | x\n"
	for spec, want := range map[string]string{"a=1.1": "a=1.1.2-1", "b=1.1": "b=1.1", "a=2": "a=2", "a": "a"} {
		if got := completeVersion(spec, table); got != want {
			t.Errorf("%s: got %s, want %s", spec, got, want)
		}
	}
}

// fakeYum3 follows yum(8) and yum.conf(5) of yum 3.4.3. Its repository has a-1, a-2 and b-1; its database is a file.
// With $OLD it is a release from before skip_missing_names_on_install.
const fakeYum3 = `#!/bin/sh
db=$(dirname "$0")/db
[ "${0##*/}" != rpm ] || exec sed -E 's/(.*)-(.*)/\1 0 \2 1 noarch/' "$db"
strict=
for arg; do
	case $arg in --setopt=skip_missing_names_on_install=0) [ "$OLD" ] || strict=1 ;; -*) ;; *) break ;; esac
	shift
done
verb=$1; shift
echo "$verb" >>"$db.verbs"
find() { printf 'a-1\na-2\nb-1\n' | grep -Ex "$1(-.)?" | tail -n 1; }
for spec; do
	[ "$(find "$spec")" ] || [ "$verb" = clean ] && continue
	echo "No package $spec available."
	[ -z "$strict" ] && [ "$verb" != list ] || exit 1
done
for spec; do
	new=$(find "$spec"); old=$(grep "^${new%-*}-" "$db")
	case $verb in
	install) [ "$new" ] && [ "$new" \> "$old" ] || continue ;;
	downgrade) [ "$new" ] && [ "$new" \< "$old" ] || continue ;;
	*) continue ;;
	esac
	sed -i "/^${new%-*}-/d" "$db"; echo "$new" >>"$db"
done
`

func TestYum3(t *testing.T) {
	for _, c := range []struct{ old, before, list, after, failure string }{
		{"", "", "a b", "a-2 b-1", ""},
		{"", "a-1", "a b", "a-1 b-1", ""},
		{"", "a-1", "a=2", "a-2", ""},
		{"", "a-2", "a=1 b", "b-1 a-1", ""},
		{"", "", "b ghost", "", "cannot install b, ghost"},
		{"", "a-2", "b a=0", "a-2", "a-0 is not available"},
		{"1", "", "b ghost", "b-1", "yum exited 0, but did not install ghost"},
	} {
		dir := t.TempDir()
		err := errors.Join(os.WriteFile(dir+"/yum", []byte(fakeYum3), 0o755), os.Symlink("yum", dir+"/rpm"),
			os.WriteFile(dir+"/db", []byte(strings.TrimPrefix(c.before+"\n", "\n")), 0o644))
		t.Setenv("PATH", dir)
		t.Setenv("OLD", c.old)
		manager, newErr := New("yum", quietHost())
		if err != nil || newErr != nil {
			t.Fatal(err, newErr)
		}
		missing, err := manager.Missing(t.Context(), packages(c.list))
		if err == nil {
			err = manager.Install(t.Context(), missing)
		}
		db, _ := os.ReadFile(dir + "/db")
		after := strings.Join(strings.Fields(string(db)), " ")
		if after != c.after || (err == nil) != (c.failure == "") || !strings.Contains(fmt.Sprint(err), c.failure) {
			t.Errorf("%+v: got %q, %v", c, after, err)
		}
	}
}

func TestYum3RefreshesOnceInARun(t *testing.T) {
	dir := t.TempDir()
	err := errors.Join(os.WriteFile(dir+"/yum", []byte(fakeYum3), 0o755), os.Symlink("yum", dir+"/rpm"),
		os.WriteFile(dir+"/db", nil, 0o644))
	t.Setenv("PATH", dir)
	host := quietHost()
	host.StaleLists = new(true)
	for _, name := range []string{"a", "b"} {
		manager, newErr := New("yum", host)
		if err != nil || newErr != nil {
			t.Fatal(err, newErr)
		}
		err = manager.Install(t.Context(), packages(name))
	}
	if verbs, _ := os.ReadFile(dir + "/db.verbs"); err != nil || string(verbs) != "clean\ninstall\ninstall\n" {
		t.Errorf("yum was told %q: %v", verbs, err)
	}
}

// fakeDNF5 follows dnf5's list commands, which take options where dnf 4 takes words, and read other words as patterns.
const fakeDNF5 = `#!/bin/sh
case $* in
"--disable-repo=* group list --installed --hidden") cat <<END
ID                   Name                              Installed
c-development        C Development Tools and Libraries       yes
END
;;
"--disable-repo=* environment list --installed") echo "cloud-server-environment Fedora Cloud Server yes" ;;
esac
`

func TestGroupsUnderDNF5(t *testing.T) {
	dir := t.TempDir()
	err := errors.Join(os.WriteFile(dir+"/dnf5", []byte(fakeDNF5), 0o755), os.Symlink("dnf5", dir+"/yum"),
		os.Symlink("dnf5", dir+"/rpm"))
	t.Setenv("PATH", dir+":/usr/bin:/bin")
	manager, newErr := New("yum", quietHost())
	if err != nil || newErr != nil {
		t.Fatal(err, newErr)
	}
	missing, err := manager.Missing(t.Context(), packages("@c-development @cloud-server-environment @c @id"))
	if got := strings.Join(specsOf(missing, rpmSpec), " "); err != nil || got != "@c @id" {
		t.Errorf("missing: %q, %v", got, err)
	}
}

func TestALockIsWaitedForTenMinutes(t *testing.T) {
	dir := t.TempDir()
	if err := os.Symlink("/bin/sleep", dir+"/yum"); err != nil {
		t.Fatal(err)
	}
	holder := exec.CommandContext(t.Context(), dir+"/yum", "600")
	if err := holder.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = holder.Wait() })
	path := filepath.Join(dir, "yum.pid")
	_ = os.WriteFile(path, fmt.Append(nil, holder.Process.Pid), 0o644)
	for info, _ := proc.Inspect(holder.Process.Pid); info.Name != "yum"; info, _ = proc.Inspect(holder.Process.Pid) {
		time.Sleep(time.Millisecond) // the kernel names it a moment after exec has succeeded
	}
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		err := quietHost().runLocked(t.Context(), locks{path}, proc.Tool("true"))
		want := fmt.Sprintf("yum (pid %d) still holds", holder.Process.Pid)
		if !strings.Contains(fmt.Sprint(err), want) || time.Since(start).Round(time.Second) != lockWait {
			t.Errorf("%v after %v", err, time.Since(start))
		}
	})
}
