package guest

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/coreos/go-systemd/v22/dbus"
	"github.com/prometheus/procfs"

	"example.com/cfn-bootstrap/internal/app/hup"
)

const noAnswer = "systemd to answer"

// survey describes what must finish before there can be a verdict. If there is nothing, busy is "", and lingering
// describes any process that may yet send a signal.
func (a *agent) survey(ctx context.Context, status hup.Status) (busy, lingering string) {
	var helper string
	err := withSystemd(ctx, func(conn *dbus.Conn) error {
		helper, lingering = surveyProcesses(ctx, conn, status.PID)
		return nil
	})
	if err != nil {
		return noAnswer, ""
	}
	for _, reason := range []string{helper, a.surveyHup(status), surveyJobs(ctx)} {
		if reason != "" {
			return reason, ""
		}
	}
	if exists("/run/systemd/shutdown/scheduled") {
		return "a shutdown that has been scheduled", ""
	}
	return "", lingering
}

func surveyJobs(ctx context.Context) string {
	var jobs []dbus.JobStatus
	err := withSystemd(ctx, func(conn *dbus.Conn) (err error) {
		jobs, err = conn.ListJobsContext(ctx)
		return err
	})
	switch {
	case err != nil:
		return noAnswer
	case len(jobs) == 0:
		return ""
	}
	job := jobs[max(0, slices.IndexFunc(jobs, func(j dbus.JobStatus) bool { return j.Status == "running" }))]
	if job.Unit == userDataService {
		return "UserData to end"
	}
	return fmt.Sprintf("systemd to %s %s", job.JobType, job.Unit)
}

func (a *agent) surveyHup(status hup.Status) string {
	if !status.Running {
		return ""
	}
	for _, h := range status.Hooks {
		if h.IsHandlingChange() {
			return fmt.Sprintf("cfn-hup's hook [%s], which is %s", h.Name, h.Result)
		}
	}
	if status.LastPoll.Before(a.shown) {
		return "cfn-hup to poll"
	}
	return ""
}

// surveyProcesses describes a running cfn-init or cfn-signal. If there is none, lingering describes any shell, or any
// process that UserData has left behind.
func surveyProcesses(ctx context.Context, conn *dbus.Conn, hupPID int) (helper, lingering string) {
	processes, _ := procfs.AllProcs() // /proc is there, or systemd would not be
	for _, p := range processes {
		args, _ := p.CmdLine() // it may have ended
		if len(args) == 0 || p.PID == hupPID || p.PID == os.Getpid() {
			continue
		}
		if name := helperName(args); name == "init" || name == "signal" {
			return "cfn-" + name + " to end", ""
		}
		program, _ := p.Executable()
		isScript := slices.Contains([]string{"sh", "bash", "dash"}, filepath.Base(program))
		unit, _ := conn.GetUnitNameByPID(ctx, uint32(p.PID))
		if lingering == "" && (isScript || unit == userDataService || unit == "cloud-init-main.service") {
			name, _ := p.Comm()
			lingering = fmt.Sprintf("%s (pid %d), which is still running", name, p.PID)
		}
	}
	return "", lingering
}
