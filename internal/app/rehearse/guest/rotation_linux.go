package guest

import (
	"os/exec"
	"slices"
	"strings"

	"example.com/cfn-bootstrap/internal/app/hup"
	"example.com/cfn-bootstrap/internal/app/rehearse/event"
	"example.com/cfn-bootstrap/internal/format/hupconf"
	"example.com/cfn-bootstrap/internal/state/report"
	"example.com/cfn-bootstrap/internal/sys/paths"
)

// refreshSecrets runs the refreshes that cfn-hup has on a schedule, without waiting for their time.
func (a *agent) refreshSecrets() {
	if !hup.ReadStatus(a.vars).Running {
		return
	}
	config, _ := hup.ReadConfig(paths.Config()) // cfn-hup's status has the problems
	for _, hook := range config.Hooks {
		if hook.Every > 0 && strings.Contains(hook.Action.Text, "--refresh-secrets") {
			a.runRefresh(hook)
		}
	}
}

func (a *agent) runRefresh(hook hupconf.Hook) {
	output, failure := exec.Command("/bin/sh", "-c", hook.Action.Text).CombinedOutput()
	record, err := a.state.LastRefresh()
	if err != nil {
		record = &report.Run{}
	}
	new(recordFollower).advance(record)
	run := runOf(record)
	run.Key = hook.Name
	run.Changed = slices.ContainsFunc(record.Steps, func(s report.Step) bool { return s.Outcome == report.Changed })
	if failure != nil && run.Failure == nil { // it has failed before it could record that
		lines := strings.Split(strings.TrimSpace(string(output)), "\n")
		run.Failure = &event.Failure{Step: "cfn-hup's hook [" + hook.Name + "]", Error: failure.Error(), Output: lines}
	}
	emit(event.Event{Run: run})
}
