//go:build windows

package windows

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"
)

// TestBeforeReboot comes last, since any later run would replace the interrupted runs that it leaves. The outer run is
// killed in its pause, as by a shutdown, after its command has started a run that asks for a reboot.
func TestBeforeReboot(t *testing.T) {
	check(t, os.Mkdir(nextBoot, 0o777))
	w := newWorldIn(t, nextBoot)
	w.write("inner.json", metadata(object{"commands": object{
		"1": object{"command": "echo reboot>>events", "waitAfterCompletion": "forever"},
		"2": command("echo inner>>events"),
		"3": command("set >inner.env"),
	}}))
	w.write("outer.json", metadata(object{"commands": object{
		"1": object{
			"command": "set ONLY_INNER=yes&& cfn-init inner.json&& echo paused>>events", "waitAfterCompletion": "600",
		},
		"2": command("echo outer>>events"),
		"3": command("set >outer.env"),
	}}))
	outer := exec.Command(installDir+`\cfn-init.exe`, "outer.json")
	w.env = append(w.env, "COMPUTERNAME=OLD-NAME", "CHANGED=before", "FROM_USER_DATA=yes", "AWS_SETTING=own",
		`PATH=C:\from-user-data;`+installDir+";"+os.Getenv("PATH"))
	outer.Env = w.env
	outer.Dir = w.dir
	check(t, outer.Start())
	eventually(t, "the outer run pauses", func() bool { return strings.Contains(w.read("events"), "paused") })
	check(t, outer.Process.Kill())
	_ = outer.Wait()
	w.expect("events", "reboot\r\npaused\r\n")

	key, err := registry.OpenKey(registry.LOCAL_MACHINE, environmentKey, registry.SET_VALUE)
	check(t, err)
	defer key.Close()
	for name, value := range map[string]string{
		"Path": systemPath(t) + `;C:\installed`, "ADDED": "after", "CHANGED": "after", "AWS_SETTING": "machine",
	} {
		check(t, key.SetExpandStringValue(name, value))
	}
	t.Log("Now reboot, and run this program again.")
}

func TestAfterReboot(t *testing.T) {
	w := newWorldIn(t, nextBoot)
	if underWine() { // it has no Task Scheduler
		w.run(0, "cfn-init", "-v", "--resume")
	}
	eventually(t, "both runs are resumed", func() bool {
		left, _ := os.ReadDir(`C:\cfn\cfn-init\journal`)
		return len(left) == 0
	})
	w.run(0, "cfn-init", "--resume")
	w.expect("events", "reboot\r\npaused\r\ninner\r\nouter\r\n")
	w.expectIn(w.run(0, "cfn-bootstrap", "status", `C:\cfn\cfn-init\last-run.json`), "succeeded")

	name, err := windows.ComputerName()
	check(t, err)
	for _, file := range []string{"inner.env", "outer.env"} {
		w.expectIn(w.read(file), "COMPUTERNAME="+name+"\r", "ADDED=after", "CHANGED=after", `;C:\installed`,
			`;C:\from-user-data`, "FROM_USER_DATA=yes", "AWS_SETTING=own")
		if got := strings.Contains(w.read(file), "ONLY_INNER"); got != (file == "inner.env") {
			t.Errorf("whether %s has the inner run's variable: %v", file, got)
		}
	}
}

func TestAfterRebootRemovalKeepsTheState(t *testing.T) {
	check(t, msiexec("/x"))
	if _, _, err := queryService("cfn-hup"); err == nil || exists(installDir+`\cfn-init.exe`) {
		t.Error("the service or the programs are left")
	}
	path := systemPath(t)
	if strings.Contains(path, installDir) || !strings.Contains(strings.ToLower(path), "system32") {
		t.Errorf("PATH is %s", path)
	}
	if !exists(`C:\cfn\cfn-hup\data\metadata_db.json`) {
		t.Error("cfn-hup's state is gone")
	}
}
