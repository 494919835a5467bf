//go:build windows

package windows

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"unsafe"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/svc"
	"golang.org/x/sys/windows/svc/mgr"

	"example.com/cfn-bootstrap/internal/fakeaws"
	"example.com/cfn-bootstrap/internal/version"
)

// The tests in this file come after the one that removes the MSI, and each leaves it removed.

func programs() []string {
	return []string{"winhup", "cfn-bootstrap", "cfn-init", "cfn-signal", "cfn-hup", "cfn-get-metadata"}
}

func installed(program string) string { return filepath.Join(installDir, program+".exe") }

// fileVersion returns what Windows reads from a program's version resource.
func fileVersion(path string) (string, error) {
	size, err := windows.GetFileVersionInfoSize(path, nil)
	if err != nil {
		return "", err
	}
	block := unsafe.Pointer(&make([]byte, size)[0])
	if err := windows.GetFileVersionInfo(path, 0, size, block); err != nil {
		return "", err
	}
	var info *windows.VS_FIXEDFILEINFO
	if err := windows.VerQueryValue(block, `\`, unsafe.Pointer(&info), &size); err != nil {
		return "", err
	}
	return fmt.Sprintf("%d.%d.%d", info.FileVersionMS>>16, info.FileVersionMS&0xffff, info.FileVersionLS>>16), nil
}

func expectOurPrograms(t *testing.T) {
	t.Helper()
	want, _, _ := strings.Cut(version.Number, "-")
	for _, program := range programs() {
		if got, err := fileVersion(installed(program)); got != want {
			t.Errorf("%s has version %q, want %s: %v", program, got, want, err)
		}
	}
}

func TestAfterRebootOverOtherHelpers(t *testing.T) {
	w := newWorld(t)
	theirs, err := os.ReadFile(os.Getenv("SystemRoot") + `\system32\kernel32.dll`) // for its high version
	check(t, err)
	check(t, os.MkdirAll(installDir, 0o777))
	const onlyTheirs = "cfn-elect-cmd-leader"
	for _, program := range append(programs(), onlyTheirs) {
		check(t, os.WriteFile(installed(program), theirs, 0o777))
	}
	if msiexec("/i", "/l*", w.path("log")) == nil {
		t.Error("the MSI was installed over AWS's helpers")
	}
	// The log may be in UTF-16. Wine keeps the message out of it.
	if log := strings.ReplaceAll(w.read("log"), "\x00", ""); !underWine() {
		w.expectIn(log, "Remove aws-cfn-bootstrap first")
	}

	// Programs that it doesn't recognise are replaced.
	check(t, os.Remove(installed(onlyTheirs)))
	check(t, msiexec("/i"))
	expectOurPrograms(t)
	check(t, msiexec("/x"))
}

func TestAfterRebootUpgrade(t *testing.T) {
	earlier := flag.Lookup("earlier").Value.String()
	if earlier == "" {
		t.Skip("give the MSI of an earlier release with -earlier")
	}
	w := newWorld(t)
	w.SetMetadata("Web", "{}")
	w.write("keys", "AWSAccessKeyId="+fakeaws.AccessKey+"\r\nAWSSecretKey="+fakeaws.SecretKey+"\r\n")
	settings := fmt.Sprintf("[main]\nstack=demo\nregion=us-east-1\nurl=http://%s\ncredential-file=%s\n",
		w.Plain, w.path("keys"))
	check(t, os.WriteFile(`C:\cfn\cfn-hup.conf`, []byte(settings), 0o666))
	for _, inUse := range []bool{true, false} {
		check(t, msiexecOn(earlier, "/i"))
		state, start := svc.Stopped, uint32(mgr.StartManual)
		if inUse {
			state, start = svc.Running, mgr.StartAutomatic
			on := object{"enabled": "true", "ensureRunning": "true"}
			w.write("local.json", metadata(object{"services": object{"windows": object{"cfn-hup": on}}}))
			w.run(0, "cfn-init", "local.json")
			const pidFile = `C:\cfn\run\cfn-hup.pid`
			eventually(t, "cfn-hup is up", func() bool { return exists(pidFile) })
			if underWine() { // its installer doesn't wait for a service to stop, so this one only seems to run
				check(t, exec.Command("sc", "stop", "cfn-hup").Run())
				eventually(t, "cfn-hup has gone", func() bool {
					program, err := os.OpenFile(installed("winhup"), os.O_WRONLY, 0)
					return err == nil && program.Close() == nil
				})
				check(t, os.WriteFile(pidFile, nil, 0o666))
			}
		}
		check(t, msiexec("/i"))
		expectOurPrograms(t)
		eventually(t, "the service settles", func() bool {
			status, _, _ := queryService("cfn-hup")
			return status.State != svc.StartPending
		})
		expectService(t, state, start)
		if path := systemPath(t); strings.Count(path, installDir) != 1 {
			t.Errorf("PATH is %s", path)
		}
		// Were the earlier release still installed, it would keep the programs.
		check(t, msiexec("/x"))
		if exists(installed("winhup")) {
			t.Fatal("the programs are left")
		}
	}
}
