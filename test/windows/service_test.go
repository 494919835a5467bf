//go:build windows

package windows

import (
	"fmt"
	"strings"
	"testing"
	"unsafe"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"
	"golang.org/x/sys/windows/svc"
	"golang.org/x/sys/windows/svc/mgr"

	"example.com/cfn-bootstrap/internal/fakeaws"
)

const environmentKey = `SYSTEM\CurrentControlSet\Control\Session Manager\Environment`

// queryService returns a service's state and how it starts.
func queryService(name string) (status svc.Status, start uint32, err error) {
	m, err := mgr.Connect()
	if err != nil {
		return status, 0, err
	}
	defer m.Disconnect() //nolint:errcheck // nothing was changed
	s, err := m.OpenService(name)
	if err != nil {
		return status, 0, err
	}
	defer s.Close()                              //nolint:errcheck // nothing was changed
	var config [128]windows.QUERY_SERVICE_CONFIG // the rest is room for its strings; Wine can't give s.Config
	var needed uint32
	if err := windows.QueryServiceConfig(s.Handle, &config[0], uint32(unsafe.Sizeof(config)), &needed); err != nil {
		return status, 0, err
	}
	status, err = s.Query()
	return status, config[0].StartType, err
}

func expectService(t *testing.T, state svc.State, start uint32) (pid uint32) {
	t.Helper()
	status, got, err := queryService("cfn-hup")
	check(t, err)
	if status.State != state || got != start {
		t.Fatalf("the service has state %d and start type %d, want %d and %d", status.State, got, state, start)
	}
	return status.ProcessId
}

func systemPath(t *testing.T) string {
	t.Helper()
	key, err := registry.OpenKey(registry.LOCAL_MACHINE, environmentKey, registry.QUERY_VALUE)
	check(t, err)
	defer key.Close()
	path, _, err := key.GetStringValue("Path")
	check(t, err)
	return path
}

// TestHupService gives the service keys, a region and a URL, as it has none of this test's environment.
// With those it asks neither IMDS nor anything else but the stand-in.
func TestHupService(t *testing.T) {
	w := newWorld(t)
	w.expectIn(systemPath(t), installDir)
	expectService(t, svc.Stopped, mgr.StartManual)
	w.write("keys", "AWSAccessKeyId="+fakeaws.AccessKey+"\r\nAWSSecretKey="+fakeaws.SecretKey+"\r\n")
	url := "http://" + w.Plain
	config := func(version, comment string) object {
		action := fmt.Sprintf(`"%s\cfn-init.exe" -s demo -r Web --region us-east-1 -u %s -f "%s"`,
			installDir, url, w.path("keys"))
		return object{
			"files": object{
				w.path("version"): object{"content": version},
				`c:\cfn\cfn-hup.conf`: object{"content": fmt.Sprintf(
					"#%s\n[main]\nstack=demo\nregion=us-east-1\nurl=%s\ncredential-file=%s\ninterval=1s\n",
					comment, url, w.path("keys"))},
				`c:\cfn\hooks.d\again.conf`: object{
					"content": "[again]\ntriggers=post.update\npath=Resources.Web.Metadata\nrunas=root\n" +
						"action=" + action,
				},
			},
			"services": object{"windows": object{"cfn-hup": object{
				"enabled": "true", "ensureRunning": "true", "files": []string{"C:/CFN/cfn-hup.conf"},
			}}},
		}
	}
	w.apply(0, config("1", ""), "--wait-for", "unit:cfn-hup", "--wait-settle", "1s")
	first := expectService(t, svc.Running, mgr.StartAutomatic)

	// An update that changes cfn-hup's own file must not end the service under its hook.
	w.SetMetadata("Web", metadata(config("2", "changed")))
	eventually(t, "the hook applies the update", func() bool { return w.read("version") == "2" })
	eventually(t, "the hook ends", func() bool {
		return !strings.Contains(w.run(0, "cfn-hup", "--status"), ": running\n")
	})
	if pid := expectService(t, svc.Running, mgr.StartAutomatic); pid != first {
		t.Errorf("the service's process was %d, and is %d", first, pid)
	}

	w.write("local.json", metadata(config("2", "by hand")))
	w.run(0, "cfn-init", "local.json")
	if pid := expectService(t, svc.Running, mgr.StartAutomatic); pid == first {
		t.Error("a change to the service's file did not restart it")
	}

	off := object{"enabled": "false", "ensureRunning": "false"}
	w.write("local.json", metadata(object{"services": object{"windows": object{"cfn-hup": off, "absent": off}}}))
	w.run(0, "cfn-init", "local.json")
	expectService(t, svc.Stopped, mgr.StartManual)
	w.expectIn(w.run(1, "cfn-hup"), "is a service")
	w.expectIn(w.apply(1, object{"services": object{"windows": object{"absent": object{"ensureRunning": "true"}}}}),
		"service absent: cannot start it")
}
