package run

import (
	"os"
	"strings"
	"time"

	"example.com/cfn-bootstrap/internal/app/hup"
	"example.com/cfn-bootstrap/internal/app/session"
	"example.com/cfn-bootstrap/internal/app/signaling"
	"example.com/cfn-bootstrap/internal/format/options"
	"example.com/cfn-bootstrap/internal/state/report"
	"example.com/cfn-bootstrap/internal/sys/platform"
	"example.com/cfn-bootstrap/internal/sys/proc"
	"example.com/cfn-bootstrap/internal/text/awsname"
)

// begin opens the host's state and sets up a run and its report. It does not wait for other runs.
func begin(s *session.Session, o Options) *run {
	h, err := openHost(s)
	s.WarnState(err)
	if o.Resume == nil { // a resumed run chose its recipients before the reboot
		o.Notify = h.recipients(o)
	}
	o.Resumable = o.Resumable || platform.AlwaysResumes && !o.Refresh
	r := &run{host: h, Options: o, attempt: &attempt{host: h}, started: time.Now(), environment: proc.Environment()}
	r.refusesRejected = os.Getenv(hup.SpareRejectedVariable) != ""
	r.startedToReport = os.Getenv(hup.TellVariable) != ""
	// A cfn-init that a command starts does only part of the work, so it must not signal, wait or resume.
	unsetVariables(options.FirstBoot | options.OutermostRun)
	_, _ = os.Unsetenv(hup.SpareRejectedVariable), os.Unsetenv(hup.TellVariable) // they can't fail for valid names
	if o.Resume != nil {
		r.useTurn(o.Resume.turn)
		r.journal = o.Resume.journal
		r.started = r.journal.Header.Started
	}

	record := report.Start()
	record.Started = r.started
	record.Stack = awsname.StackName(s.AWS.Stack)
	record.Resource = o.Source.Resource
	record.File = o.Source.Path()
	record.ConfigSets = o.ConfigSets
	record.Refresh = o.Refresh
	save := func(record *report.Run) { s.WarnState(r.state.SaveRun(record)) }
	r.recorder = report.NewRecorder(record, save)
	return r
}

// recipients returns whom the run notifies of its result. Recipients that only a CFN_INIT_* variable asked for are
// meant for the boot's main run, so they are dropped if this run is under a hook or another run is in progress.
func (h *host) recipients(o Options) signaling.Recipients {
	to := o.Notify
	if o.SignalFromEnv && (h.hasOtherRun() || hup.UnderHook(h.Paths)) {
		h.ignoreVariables(options.NotifiesStack)
		to.Target = signaling.Target{}
	}
	if o.GroupFromEnv != (signaling.Group{}) && (h.hasOtherRun() || hup.MayBeUnderHook(h.Paths)) {
		h.ignoreVariables(options.NotifiesGroup)
		to.Group = to.Group.Without(o.GroupFromEnv)
	}
	return to
}

func (h *host) ignoreVariables(role options.Role) {
	h.Log.Infof("Ignoring %s, as this run is part of another run or of a hook",
		strings.Join(role.Variables("CFN_INIT"), " and "))
	unsetVariables(role)
}

func unsetVariables(role options.Role) {
	for _, name := range role.Variables("CFN_INIT") {
		_ = os.Unsetenv(name) // it can't fail for a valid name
	}
}
