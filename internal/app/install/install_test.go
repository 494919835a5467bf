package install

import (
	"errors"
	"io/fs"
	"os"
	"testing"

	"github.com/sirupsen/logrus"

	"example.com/cfn-bootstrap/internal/sys/proc"
)

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func imageInstaller(t *testing.T) *Installer {
	t.Helper()
	return &Installer{Root: t.TempDir(), Prefix: "/usr", Runner: &proc.Runner{Log: logrus.New()}}
}

func TestTheInitScriptsDirectoryIsNeverMade(t *testing.T) {
	in := imageInstaller(t)
	must(t, in.Install(t.Context()))
	in.Packaged = true
	must(t, in.Install(t.Context()))
	if _, err := os.Lstat(in.Root + "/etc/init.d"); !errors.Is(err, fs.ErrNotExist) {
		t.Fatalf("/etc/init.d: %v", err)
	}

	// This is the layout of the chkconfig package.
	must(t, os.MkdirAll(in.Root+"/etc/rc.d/init.d", 0o755), os.Symlink("rc.d/init.d", in.Root+"/etc/init.d"))
	must(t, in.Install(t.Context()))
	if !hasOurSignature(in.Root + "/etc/rc.d/init.d/cfn-hup") {
		t.Error("there is no init script")
	}
}

func TestUninstallPutsBackWhatWasThere(t *testing.T) {
	in := imageInstaller(t)
	path := in.Root + "/opt/aws/bin/cfn-init"
	must(t, os.MkdirAll(in.Root+"/opt/aws/bin", 0o755), os.WriteFile(path, []byte("theirs"), 0o755))
	must(t, in.Install(t.Context()))
	if target, err := os.Readlink(path); target != "../../../usr/bin/cfn-bootstrap" {
		t.Errorf("cfn-init leads to %q, %v", target, err)
	}
	must(t, in.Uninstall(t.Context()))
	if text, err := os.ReadFile(path); string(text) != "theirs" {
		t.Errorf("cfn-init has %d bytes, %v", len(text), err)
	}
}

func TestALinkOutOfTheRootIsRefused(t *testing.T) {
	in := imageInstaller(t)
	outside := t.TempDir()
	must(t, os.Symlink(outside, in.Root+"/usr"))
	err := in.Install(t.Context())
	if written, _ := os.ReadDir(outside); err == nil || len(written) > 0 {
		t.Errorf("wrote %v, %v", written, err)
	}
}

func TestAnEnabledInitScriptBecomesAnEnabledUnit(t *testing.T) {
	in := imageInstaller(t)
	must(t, os.MkdirAll(in.Root+"/etc/rc3.d", 0o755), os.Symlink("../init.d/cfn-hup", in.Root+"/etc/rc3.d/S80cfn-hup"))
	must(t, in.Install(t.Context()))
	link := in.Root + "/etc/systemd/system/multi-user.target.wants/cfn-hup.service"
	must(t, os.Remove(link))

	must(t, in.Install(t.Context()))
	if _, err := os.Lstat(link); err == nil {
		t.Error("an upgrade enabled a unit that had been disabled")
	}
}
