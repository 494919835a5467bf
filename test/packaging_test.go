package test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"example.com/cfn-bootstrap/test/internal/testhost"
)

// run runs a script on this machine, with its own environment, for building and inspecting files.
func run(t *testing.T, dir, script string) string {
	t.Helper()
	check(t, checkCanFail(script))
	cmd := exec.Command("bash", "-c", "set -eo pipefail; unset MAKEFLAGS MAKELEVEL\n"+script)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "AWS_EC2_METADATA_SERVICE_ENDPOINT=http://127.0.0.1:9")
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v from:\n%s\n--- it said:\n%s", err, script, output)
	}
	return strings.TrimSpace(string(output))
}

// clone returns a clone of the files as they are now, made through a git URL outside the checkout.
func clone(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	run(t, repository(t), fmt.Sprintf(`mkdir %s/origin
		tar -c --exclude=./.git --exclude=./.tools --exclude=./bin --exclude=./dist --exclude=node_modules . |
			tar -xC %[1]s/origin
		cd %[1]s/origin; git init -q; git add -A
		git -c user.name=test -c user.email=test@example.test commit -qm snapshot
		git clone -q file://%[1]s/origin %[1]s/clone`, dir))
	return dir + "/clone"
}

// readmeExample returns the README's first command.
func readmeExample(t *testing.T) string {
	t.Helper()
	readme, err := os.ReadFile("../README.md")
	check(t, err)
	_, rest, _ := strings.Cut(string(readme), "```sh\n")
	command, _, _ := strings.Cut(rest, "```")
	return command
}

func TestFromAClone(t *testing.T) {
	t.Parallel()
	dir := clone(t)
	run(t, dir, `sed -i "s|/tmp/cfn-hello|$PWD/hello|g" examples/hello.yaml`) // so that runs don't share it
	output := run(t, dir, strings.ReplaceAll(readmeExample(t), "/tmp/cfn-hello", dir+"/hello"))
	if !strings.Contains(output, "Hello from cfn-init!") {
		t.Errorf("the README's example said:\n%s", output)
	}
	run(t, dir, `make install DESTDIR=$PWD/root PREFIX=/usr; rm -r hello
		go build -o alone ./cmd/cfn-init; ./alone --version
		CFN_BOOTSTRAP_VAR=$PWD/hello/var root/opt/aws/bin/cfn-init examples/hello.yaml; grep Hello hello/greeting.txt
		[ "$(readlink bin/cfn-hup)" = cfn-bootstrap ]; go version -m bin/cfn-bootstrap | grep CGO_ENABLED=0
		grep ExecStart=/usr/bin/cfn-hup root/usr/lib/systemd/system/cfn-hup.service
		make uninstall DESTDIR=$PWD/root PREFIX=/usr; left=$(find root ! -type d); echo "$left"; [ -z "$left" ]`)
}

// linuxTargets leaves out Windows, which TestWine builds, and macOS, which nothing here could run.
const linuxTargets = "TARGETS='linux/amd64 linux/arm64'"

func TestRelease(t *testing.T) {
	if !testhost.Inside() {
		if err := testhost.Unavailable(); err != nil {
			testhost.Skip(t, err)
		}
		dir := t.TempDir()
		t.Setenv("CFN_TEST_DIST", dir)
		run(t, repository(t), fmt.Sprintf(`make dist DIST=%s/1 VERSION=1.0.0 `+linuxTargets+`
			make dist DIST=%[1]s/2 VERSION=1.0.1 TARGETS=linux/%s`, dir, runtime.GOARCH))
		t.Run("files", func(t *testing.T) { inspectRelease(t, dir) })
	}
	rpmArch := map[string]string{"amd64": "x86_64", "arm64": "aarch64"}[runtime.GOARCH]
	for name, k := range map[string]installKind{
		"deb": {
			// The paths are those of Debian's heat-cfntools.
			before:  "mkother heat-cfntools usr/bin usr/share/man/man1/cfn-init.1.gz; dpkg -i heat-cfntools-2.0.deb",
			install: "apt-get install -y $dist/cfn-bootstrap_*_" + runtime.GOARCH + ".deb",
			after:   "dpkg -l >listed; grep ^ii..cfn-bootstrap listed; [ $(grep -c ^ii..heat-cfntools listed) = 0 ]",
			remove:  "apt-get remove -y cfn-bootstrap",
		},
		"rpm": {
			before: "mkother aws-cfn-bootstrap 'usr/bin opt/aws/bin' usr/lib/systemd/system/cfn-hup.service; " +
				"publish; yum install -y aws-cfn-bootstrap",
			install: "yum install -y $dist/cfn-bootstrap-*." + rpmArch + ".rpm",
			after: "yum install -y aws-cfn-bootstrap; yum update -y aws-cfn-bootstrap; " +
				"yum update -y; rpm -V aws-cfn-bootstrap; ls /usr/lib/systemd/system/cfn-hup.service.before-*",
			remove: "yum remove -y aws-cfn-bootstrap",
		},
		"tarball": {
			install: "tar -C / -xzf $dist/cfn-bootstrap-*-linux-" + runtime.GOARCH + ".tar.gz; cfn-bootstrap install",
			remove:  "cfn-bootstrap uninstall",
		},
		"binary": {
			before:  "mkdir -p /opt/aws/bin; echo theirs >/opt/aws/bin/cfn-signal",
			install: "(umask 077; $dist/cfn-bootstrap-linux-" + runtime.GOARCH + " install)",
			remove:  "cfn-bootstrap uninstall; grep theirs /opt/aws/bin/cfn-signal; rm -r /opt/aws",
		},
	} {
		t.Run(name, func(t *testing.T) { onReleaseHost(t, k.test) })
	}
	for name, theirs := range amazonPackages() {
		t.Run(name, func(t *testing.T) {
			onReleaseHost(t, func(t *testing.T) { theirs.testReplacing(t, rpmArch) })
		})
	}
	t.Run("bridge", func(t *testing.T) {
		onReleaseHost(t, func(t *testing.T) {
			w := newWorld(t)
			writeHandler(w, "/etc/cfn", "queue_url=http://127.0.0.1:9/1/q\n")
			tools := [][2]string{{"apt-get", "_*_" + runtime.GOARCH + ".deb"}, {"yum", "-*." + rpmArch + ".rpm"}}
			for _, tool := range tools {
				w.sh(fmt.Sprintf(`%s install -y %s/1/cfn-resource-bridge%s
					systemd-analyze verify /usr/lib/systemd/system/cfn-resource-bridge.service
					systemctl enable --now cfn-resource-bridge
					systemctl show -P MainPID cfn-resource-bridge >pid
					%[1]s install -y %[2]s/2/cfn-resource-bridge%[3]s`, tool[0], os.Getenv("CFN_TEST_DIST"), tool[1]))
				w.eventually(`systemctl is-active cfn-resource-bridge &&
					[ $(systemctl show -P MainPID cfn-resource-bridge) -ne $(cat pid) ]`)
				w.sh(tool[0] + " remove -y cfn-resource-bridge")
				w.eventually(`[ $(pgrep -c cfn-resource) = 0 ] &&
					left=$(find /etc/systemd /usr -name '*cfn-resource-bridge*') && [ -z "$left" ]`)
			}
		})
	})
}

func onReleaseHost(t *testing.T, test func(*testing.T)) {
	t.Helper()
	t.Parallel()
	shared := []string{os.Getenv("CFN_TEST_DIST"), repository(t)}
	testhost.Run(t, testhost.Options{Systemd: true, Shared: shared}, test)
}

func inspectRelease(t *testing.T, dir string) {
	one := filepath.Join(dir, "1")
	if got := run(t, one, "sha256sum --quiet -c SHA256SUMS; wc -l <SHA256SUMS; ls | wc -l"); got != "17\n18" {
		t.Errorf("the release has:\n%s", run(t, one, "ls"))
	}
	run(t, one, "lintian --allow-root --fail-on error *.deb")
	run(t, clone(t), fmt.Sprintf(`ln -s %[1]s/.tools .
		epoch=$(tar -tzvf %[2]s/*amd64.tar.gz --full-time --utc | awk 'NR == 1 {print $4, $5}' | date -uf - +%%s)
		(umask 077; make dist VERSION=1.0.0 `+linuxTargets+` SOURCE_DATE_EPOCH=$epoch)
		diff dist/SHA256SUMS %[2]s/SHA256SUMS`, repository(t), one))

	work := t.TempDir()
	greeting := run(t, work, fmt.Sprintf(`sed "s|/tmp/cfn-hello|$PWD|" %s/examples/hello.yaml >hello.yaml
		CFN_BOOTSTRAP_VAR=$PWD/var qemu-aarch64 %s/cfn-bootstrap-linux-arm64 init hello.yaml; cat greeting.txt
		tar -xzf %[2]s/*amd64.tar.gz; for f in usr/local/share/zsh/*/*; do zsh -n $f; done`, repository(t), one))
	if greeting != "Hello from cfn-init!" {
		t.Errorf("the arm64 build wrote %q", greeting)
	}

	run(t, work, fmt.Sprintf(`export GNUPGHOME=$PWD/gnupg NFPM_PASSPHRASE=words; mkdir -m 700 gnupg
		trap 'gpgconf --kill gpg-agent' EXIT
		gpg="gpg --batch --quiet --pinentry-mode loopback --passphrase words"
		$gpg --quick-generate-key test@example.test rsa2048 sign never
		$gpg --armor --export-secret-keys >key; $gpg --armor --export >public
		make -C %s dist DIST=$PWD/signed TARGETS=linux/amd64 SIGN_KEY=$PWD/key; cd signed
		gpg --verify SHA256SUMS.asc SHA256SUMS
		rpm --dbpath $PWD/db --import ../public; rpm --dbpath $PWD/db -K cfn-bootstrap*.rpm | grep 'signatures OK'
		ar x cfn-bootstrap_*.deb; cat debian-binary control.tar.* data.tar.* | gpg --verify _gpgorigin -`,
		repository(t)))
}

// installKind is the scripts for one way to install.
type installKind struct{ before, install, after, remove string }

func (k installKind) test(t *testing.T) {
	w := newWorld(t)
	w.env = append(w.env, "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin")
	release := func(n int) string { return fmt.Sprintf("dist=%s/%d\n", os.Getenv("CFN_TEST_DIST"), n) }
	w.sh(`mkother() {
		for d in $2; do for p in init signal hup get-metadata; do
			echo theirs | install -D /dev/stdin tree/$d/cfn-$p
		done; done
		install -Dm644 /dev/null tree/$3; TREE=tree mkpackage $1 2.0; }
	` + k.before)
	w.sh(release(1) + k.install + "\n" + k.after)
	w.expect(`for dir in "" /opt/aws/bin/ /usr/local/bin/ /opt/aws/apitools/cfn-init/bin/; do
			setpriv --reuid nobody ${dir}cfn-hup --version
		done | uniq
		systemctl is-enabled cfn-hup || true
		systemd-analyze verify /usr/lib/systemd/system/cfn-hup.service
		man --warnings cfn-init | grep -c -- '--configsets A'
		. /usr/*share/bash-completion/completions/cfn-init 2>/dev/null ||
			. /usr/local/share/bash-completion/completions/cfn-init
		complete -p cfn-init | grep -c -- --drift`,
		"cfn-hup 1.0.0 (cfn-bootstrap)\ndisabled\n1\n1")

	const hook = "[a]\ntriggers=post.add\npath=Resources.Web.Metadata\naction=echo ran >>/ran\n"
	metadata := initOf(object{
		"files": object{
			"/etc/cfn/cfn-hup.conf": object{"content": "[main]\nstack=demo\n"},
			"/etc/cfn/hooks.conf":   object{"content": hook},
		},
		"services": object{"sysvinit": object{"cfn-hup": object{"enabled": true, "ensureRunning": true}}},
	})
	w.SetMetadata("Web", marshal(t, metadata))
	w.sh("sh $REPO/test/testdata/user-data; systemctl show -P Type cfn-hup | grep notify")
	w.eventually("cfn-hup --status | grep succeeded")

	// An upgrade keeps the state and a template's own unit, and restarts the daemon.
	const ownUnit = "/lib/systemd/system/cfn-hup.service"
	w.sh(`printf '[Service]\nExecStart=/usr/local/bin/cfn-hup\n[Install]\nWantedBy=multi-user.target\n' >` + ownUnit)
	w.sh(release(2) + k.install)
	w.eventually("/proc/$(cat /run/cfn-hup.pid)/exe --version | grep 1.0.1; cfn-hup --status | grep unchanged")
	w.expect("cat /ran", "ran")
	w.expect("systemctl show -P Type cfn-hup", "simple")

	w.sh(k.remove + "\nrm -f " + ownUnit + "*")
	w.expect(`pgrep cfn-hup || true; find /etc /opt /usr -name '*cfn-*' ! -name 'aws-cfn-bootstrap.conf'
		wc -l </var/lib/cfn-hup/data/metadata_db.json`, "/etc/cfn/cfn-hup.conf\n0")
}

// amazonPackage stands in for a release of Amazon Linux's rpm, by its scriptlets and how its cfn-hup is turned on.
type amazonPackage struct{ scriptlets, enable string }

func amazonPackages() map[string]amazonPackage {
	const byUnit = "systemctl daemon-reload; systemctl enable --now cfn-hup"
	return map[string]amazonPackage{
		"over-an-init-script": {
			enable: "ln -s ../init.d/cfn-hup /etc/rc3.d/S80cfn-hup; systemctl daemon-reload; systemctl start cfn-hup",
		},
		// Its removal scripts are as destructive as possible, even in an upgrade.
		"over-a-unit": {enable: byUnit, scriptlets: `%post
cp /opt/aws/apitools/cfn-init/init/systemd/cfn-hup.service /usr/lib/systemd/system
%preun
systemctl disable --now cfn-hup
%postun
rm -f /usr/lib/systemd/system/cfn-hup.service /opt/aws/bin/cfn-*`},
		"over-a-linked-unit": {enable: byUnit, scriptlets: `%post
ln -s /opt/aws/apitools/cfn-init-2.0-29/init/systemd/cfn-hup.service /etc/systemd/system`},
	}
}

// amazonLayout builds the package, with our earlier release for its programs, on a host laid out as Red Hat's are.
const amazonLayout = `mkdir -p /etc/rc.d /etc/cfn; mv /etc/init.d /etc/rc.d; ln -s rc.d/init.d /etc/init.d
printf '[main]\nstack=demo\n' >/etc/cfn/cfn-hup.conf
printf '[a]\ntriggers=post.update\npath=Resources.Web.Metadata\naction=true\n' >/etc/cfn/hooks.conf
top=tree/opt/aws/apitools/cfn-init-2.0-29
mkdir -p $top/{bin,init/redhat,init/systemd} tree/opt/aws/bin tree/etc/rc.d/init.d
ln -s ./cfn-init-2.0-29 tree/opt/aws/apitools/cfn-init
ln -s ../../../opt/aws/apitools/cfn-init/init/redhat/cfn-hup tree/etc/rc.d/init.d
for name in cfn-init cfn-hup; do
	cp $theirs $top/bin/$name; ln -s ../apitools/cfn-init/bin/$name tree/opt/aws/bin
done
printf '%s\n' '#!/bin/sh' '# pidfile: /var/run/cfn-hup.pid' \
	'### BEGIN INIT INFO' '# Provides: cfn-hup' '# Default-Start: 3' '### END INIT INFO' \
	'[ "$1" != start ] || /opt/aws/bin/cfn-hup' | install /dev/stdin $top/init/redhat/cfn-hup
printf '[Service]\nExecStart=/opt/aws/bin/cfn-hup\n[Install]\nWantedBy=multi-user.target\n' \
	>$top/init/systemd/cfn-hup.service
printf '%s\n' 'Name: aws-cfn-bootstrap' 'Version: 2.0' 'Release: 29' 'Summary: test' 'License: none' \
	'AutoReqProv: no' %description %install "cp -a $PWD/tree/. %{buildroot}" %files /etc/rc.d/init.d/cfn-hup \
	'/opt/aws/apitools/*' '/opt/aws/bin/*' "$(cat scriptlets)" >spec
rpmbuild --quiet -bb -D "_topdir $PWD/build" -D '__os_install_post %{nil}' -D '_build_id_links none' \
	-D '_binary_payload w0.ufdio' -D '_rpmfilename theirs.rpm' -D "_rpmdir $PWD" spec
rpm -i --nodeps theirs.rpm
`

func (a amazonPackage) testReplacing(t *testing.T, rpmArch string) {
	w := newWorld(t)
	w.env = append(w.env, "PATH=/usr/sbin:/usr/bin:/sbin:/bin")
	w.SetMetadata("Web", "{}")
	dist := os.Getenv("CFN_TEST_DIST")
	install := fmt.Sprintf("yum install -y %s/2/cfn-bootstrap-*.%s.rpm\n", dist, rpmArch)
	check(t, os.WriteFile(w.dir+"/scriptlets", []byte(a.scriptlets), 0o644))
	w.sh(fmt.Sprintf("theirs=%s/1/cfn-bootstrap-linux-%s\n", dist, runtime.GOARCH) + amazonLayout + a.enable)
	w.eventually("/opt/aws/bin/cfn-hup --status --json | grep '\"running\": true'")

	w.sh(install)
	const supervised = `[ "$(systemctl show -P MainPID cfn-hup)" = "$(cat /run/cfn-hup.pid)" ]
		/proc/$(cat /run/cfn-hup.pid)/exe --version | grep 1.0.1`
	w.eventually(supervised)
	w.expect(`systemctl is-enabled cfn-hup; systemctl show -P Type cfn-hup
		for dir in /opt/aws/bin /opt/aws/apitools/cfn-init/bin; do $dir/cfn-init --version; done | uniq
		cmp /opt/aws/apitools/cfn-init/init/systemd/cfn-hup.service /usr/lib/systemd/system/cfn-hup.service`,
		"enabled\nnotify\ncfn-init 1.0.1 (cfn-bootstrap)")
	for _, dir := range []string{"/etc/rc.d/init.d", "/etc/init.d", "/opt/aws/apitools/cfn-init/init/redhat"} {
		w.expect(dir+"/cfn-hup stop; systemctl show -P SubState cfn-hup; pgrep cfn-hup || true", "dead")
		w.sh(dir + "/cfn-hup start; " + dir + "/cfn-hup restart")
		w.eventually(supervised)
	}

	// Nothing is left in the way of their package.
	w.sh("yum remove -y aws-cfn-bootstrap")
	const traces = "find /etc /opt /run/*.replaced /usr -name '*cfn-*' ! -name '*.conf' ! -name '*.before-*' 2>&-"
	w.expect(traces+" || true", "")
	w.sh("rpm -i --nodeps --noscripts theirs.rpm; rpm -e --noscripts aws-cfn-bootstrap")

	// With none to replace, only Amazon Linux's templates expect the script. Others make that link themselves.
	w.sh(install + `[ ! -L /etc/init.d/cfn-hup ]; yum remove -y aws-cfn-bootstrap
		rm /etc/os-release; echo 'ID="amzn"' >/etc/os-release
		` + install + "[ -x /etc/rc.d/init.d/cfn-hup ]")
	w.expect("systemctl is-enabled cfn-hup || systemctl is-active cfn-hup || true", "disabled\ninactive")
}
