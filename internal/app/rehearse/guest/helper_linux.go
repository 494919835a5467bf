package guest

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"

	"example.com/cfn-bootstrap/internal/app/rehearse/event"
	"example.com/cfn-bootstrap/internal/state"
	"example.com/cfn-bootstrap/internal/state/report"
	"example.com/cfn-bootstrap/internal/sys/paths"
)

// helperName returns "init" for both cfn-init and cfn-bootstrap init, and so on. It returns "" for a program whose name
// doesn't start with cfn-.
func helperName(argv []string) string {
	name, isOurs := strings.CutPrefix(filepath.Base(argv[0]), "cfn-")
	switch {
	case !isOurs:
		return ""
	case name == "bootstrap" && len(argv) > 1:
		return strings.TrimPrefix(argv[1], "cfn-")
	}
	return name
}

// observeHelper runs a helper in this process, and returns its exit status. For cfn-init and cfn-signal, it emits the
// steps and the result that the helper records.
func observeHelper(argv []string, helpers func(argv []string) int) int {
	if os.Getenv(imdsVariable) == "" { // sudo, or a command's env key, may have dropped it
		_ = os.Setenv(imdsVariable, "http://"+imdsListener)
	}
	name := helperName(argv)
	if name != "init" && name != "signal" {
		return helpers(argv)
	}
	markSelfReport()
	dir := state.OpenReadOnly(paths.FromEnvironment())
	defer dir.Close()
	before, _ := dir.LastRun() // there may be none
	done := make(chan int)
	go func() { done <- helpers(argv) }()
	status := followSteps(dir, before, done)

	after, _ := dir.LastRun()
	if refresh, err := dir.LastRefresh(); err == nil && refresh.PID == os.Getpid() { // a refresh has its own record
		after = refresh
	}
	recorded := after != nil && !reflect.DeepEqual(before, after) && (after.PID == os.Getpid() || after.FailedInSignal)
	inspects := func(arg string) bool { return slices.Contains([]string{"--check", "--drift", "--dry-run"}, arg) }
	switch {
	case recorded && after.Status != report.Running:
		emit(event.Event{Run: runOf(after)})
	case !recorded && status != 0 && name == "init" && !slices.ContainsFunc(argv, inspects):
		failure := &event.Failure{Step: "cfn-init's command line", Error: fmt.Sprint("exit status ", status)}
		emit(event.Event{Run: &event.Run{Key: failure.Step, Failure: failure}})
	}
	return status
}

// followSteps emits this process's steps until done delivers the exit status, which it returns.
func followSteps(dir *state.Dir, before *report.Run, done <-chan int) (status int) {
	follower := recordFollower{seen: before}
	for running := true; running; {
		select {
		case status = <-done:
			running = false
		case <-time.After(pollInterval / 2):
		}
		if record, err := dir.LastRun(); err == nil && record.PID == os.Getpid() {
			follower.advance(record)
		}
	}
	return status
}
