//go:build windows

package windows

import (
	"os"
	"os/exec"
	"strconv"
	"testing"
	"time"

	"golang.org/x/sys/windows/svc"
	"golang.org/x/sys/windows/svc/mgr"
)

const (
	dyingService = "cfn-test-dying"
	slowService  = "cfn-test-slow"
	// slowServiceDir has Metadata that the slow service applies as it stops, like cfn-hup with a hook under way.
	slowServiceDir = `C:\cfn-test-service`
)

// testService is this program, run by Windows.
type testService struct{}

func serve(name string) (status int) {
	if svc.Run(name, testService{}) != nil {
		return 1
	}
	return 0
}

func (testService) Execute(args []string, requests <-chan svc.ChangeRequest, status chan<- svc.Status) (bool, uint32) {
	for step := range map[string]uint32{dyingService: 5, slowService: 35}[args[0]] {
		status <- svc.Status{State: svc.StartPending, CheckPoint: step + 1, WaitHint: 2000}
		time.Sleep(time.Second)
	}
	if args[0] == dyingService {
		return true, 42
	}
	status <- svc.Status{State: svc.Running, Accepts: svc.AcceptStop}
	for request := range requests {
		if request.Cmd == svc.Stop {
			break
		}
	}
	// Each send completes only after Windows has been given the previous status.
	status <- svc.Status{State: svc.StopPending, CheckPoint: 1}
	status <- svc.Status{State: svc.StopPending, CheckPoint: 2}
	hook := exec.Command(installDir+`\cfn-init.exe`, slowServiceDir+`\local.json`)
	_ = hook.Run() // the status says it all
	_ = os.WriteFile(slowServiceDir+`\status`, []byte(strconv.Itoa(hook.ProcessState.ExitCode())), 0o666)
	return false, 0
}

// register adds a service, and returns a config that has it running.
func register(t *testing.T, name string) object {
	t.Helper()
	self, err := os.Executable()
	check(t, err)
	m, err := mgr.Connect()
	check(t, err)
	defer m.Disconnect() //nolint:errcheck // the service has its own handle
	s, err := m.CreateService(name, self, mgr.Config{}, "-service", name)
	check(t, err)
	t.Cleanup(func() {
		check(t, s.Delete())
		check(t, s.Close())
	})
	return object{"services": object{"windows": object{name: object{"ensureRunning": "true"}}}}
}

func TestAServiceThatDiesFailsTheRun(t *testing.T) {
	w := newWorld(t)
	w.expectIn(w.apply(1, register(t, dyingService)), "service "+dyingService+": cannot start it", "error code 42")
}

func TestASlowServiceIsWaitedFor(t *testing.T) {
	check(t, os.Mkdir(slowServiceDir, 0o777))
	w := newWorldIn(t, slowServiceDir)
	config := register(t, slowService)
	w.apply(0, config)
	if status, _, err := queryService(slowService); status.State != svc.Running {
		t.Fatalf("cfn-init ended with the service in state %d, %v", status.State, err)
	}

	// A run that the stopping service waits for must neither wait for it in turn, nor fail.
	w.write("local.json", metadata(config))
	check(t, exec.Command("sc", "stop", slowService).Run())
	eventually(t, "the service's own run ends", func() bool { return w.read("status") != "" })
	w.expect("status", "0")
}
