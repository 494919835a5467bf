package run

import (
	"os"
	"time"

	"example.com/cfn-bootstrap/internal/app/hup"
	"example.com/cfn-bootstrap/internal/app/session"
	"example.com/cfn-bootstrap/internal/app/signaling"
	"example.com/cfn-bootstrap/internal/format/awsname"
	"example.com/cfn-bootstrap/internal/proc"
	"example.com/cfn-bootstrap/internal/state/report"
	"example.com/cfn-bootstrap/internal/sys/platform"
)

func begin(s *session.Session, o Options) *run {
	h, err := openHost(s)
	s.WarnState(err)
	if o.Resume == nil { // or that was decided in its first boot
		o.Notify = h.recipients(o)
	}
	o.Resumable = o.Resumable || platform.AlwaysResumes
	r := &run{host: h, Options: o, attempt: &attempt{host: h}, started: time.Now(), environment: proc.Environment()}
	r.sparesRejected = os.Getenv(hup.SpareRejectedVariable) != ""
	// A cfn-init that a command starts does only part of the work, so it must not signal, wait or resume.
	unsetenv("CFN_INIT_SIGNAL", "CFN_INIT_LIFECYCLE_HOOK", "CFN_INIT_MARK_UNHEALTHY",
		"CFN_INIT_WAIT_FOR", "CFN_INIT_RESUMABLE", hup.SpareRejectedVariable)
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
	save := func(record *report.Run) { s.WarnState(r.state.SaveRun(record)) }
	r.recorder = report.NewRecorder(record, save)
	return r
}

// recipients leaves out those that only a variable names, unless this is the boot's own run.
func (h *host) recipients(o Options) signaling.Recipients {
	to := o.Notify
	if o.SignalFromEnv && (h.hasCompany() || hup.UnderHook(h.Paths)) {
		h.Log.Info("Ignoring CFN_INIT_SIGNAL, as this run is part of another run or of a hook")
		to.Target = signaling.Target{}
		unsetenv("CFN_INIT_SIGNAL")
	}
	if o.GroupFromEnv != (signaling.Group{}) && (h.hasCompany() || hup.MayBeUnderHook(h.Paths)) {
		h.Log.Info("Ignoring CFN_INIT_LIFECYCLE_HOOK and CFN_INIT_MARK_UNHEALTHY, " +
			"as this run is part of another run or of a hook")
		to.Group = to.Group.Without(o.GroupFromEnv)
		unsetenv("CFN_INIT_LIFECYCLE_HOOK", "CFN_INIT_MARK_UNHEALTHY")
	}
	return to
}

func unsetenv(names ...string) {
	for _, name := range names {
		_ = os.Unsetenv(name) // it can't fail for these
	}
}
