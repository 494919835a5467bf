//go:build unix

package rehearse

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"example.com/cfn-bootstrap/internal/app/rehearse/event"
	"example.com/cfn-bootstrap/internal/app/rehearse/stack"
	"example.com/cfn-bootstrap/internal/fakeaws"
)

// judgeBoot returns the outcome of the boot. needsInit is true if UserData is expected to run cfn-init.
func (o *observation) judgeBoot(needsInit bool) Outcome {
	for _, h := range o.activity.Hup.Hooks {
		if h.Failures > 0 {
			o.warn(fmt.Sprintf("cfn-hup's hook [%s] is failing: %s", h.Name, h.Error))
		}
	}
	if o.part != nil {
		o.part.Output = o.output
	}
	failure := cmp.Or(o.failedRun(), o.part, o.activity.Service)
	if o.script != nil {
		o.script.Output = o.output
		if failure == nil && len(o.waits) > 0 && len(o.openWaits()) == 0 {
			// A script's exit status is only that of its last command. Its signal is the real result.
			o.warn(o.script.Step + " ended with " + o.script.Error)
		} else {
			failure = cmp.Or(failure, o.script)
		}
	}
	outcome := o.judge(failure, "UserData ran without a failure")
	switch {
	case o.skipped != "":
		failed := outcome.Verdict == Failure || outcome.Verdict == Broken
		o.addLacks(Lack{"cloud-init, to run " + o.skipped, "add it to the image", !failed})
	case outcome.Verdict.OK() && len(o.hooks) > 0:
		outcome.Verdict = NoSignal
		outcome.Summary = "nothing answers the launch hook " + o.hooks[0] + ", which would hold the instance"
	case outcome.Verdict == Clean && !o.ran:
		outcome.Verdict, outcome.Summary = NotApplied, "nothing ran: no part of UserData was acted on"
	case outcome.Verdict.OK() && needsInit && len(o.runs) == 0 && !o.otherHelpers:
		outcome.Verdict, outcome.Summary = NotApplied, "UserData ran no cfn-init, so the Init block was never applied"
	}
	if o.rebooted && !outcome.Verdict.OK() {
		outcome.Warnings = append(outcome.Warnings, "the host has rebooted, and what UserData had yet to do isn't run "+
			"again; cfn-init --resumable --signal goes on after a reboot")
	}
	return o.accountForLacks(outcome)
}

// hupFailure returns the failure of a run, or else one of cfn-hup's own, or of a service.
func (o *observation) hupFailure() *event.Failure {
	status := o.activity.Hup
	failure := o.failedRun()
	for _, h := range status.Hooks {
		if h.Failures > 0 {
			failure = cmp.Or(failure, &event.Failure{Step: "cfn-hup's hook [" + h.Name + "]", Error: h.Error})
		}
	}
	if status.ConfigError != "" {
		failure = cmp.Or(failure, &event.Failure{Step: "cfn-hup's configuration", Error: status.ConfigError})
	}
	return cmp.Or(failure, o.activity.Service)
}

func (o *observation) hasActed() bool { return o.activity.HookRan || len(o.runs) > 0 }

func (o *observation) judgeUpdate(changed bool) Outcome {
	outcome := o.judge(o.hupFailure(), "cfn-hup applied the update")
	if outcome.Verdict != Clean && outcome.Verdict != NoSignal || o.hasActed() {
		return o.accountForLacks(outcome)
	}
	outcome.Verdict = NotApplied
	switch {
	case !changed:
		outcome.Summary = "no resource's Metadata differs, so cfn-hup has nothing to act on"
	case !o.activity.Hup.Running:
		outcome.Summary = "cfn-hup is not running, so the host stays as it was"
	default:
		outcome.Summary = "none of cfn-hup's hooks watches what has changed"
	}
	return outcome
}

// judgeRollback returns the outcome of the stack's rollback: whether the host went back to the earlier Metadata.
func (o *observation) judgeRollback(update *observation) Outcome {
	outcome := o.judge(o.hupFailure(), "")
	isUntouched := !slices.ContainsFunc(update.runs, func(r event.Run) bool { return !r.RolledBack })
	switch {
	case outcome.Verdict == Broken:
		outcome.Summary = "the stack would roll back, but the host would not follow it"
	case outcome.Verdict != Clean:
	case o.hasActed():
		outcome.Summary = "the host has the earlier Metadata again"
	case isUntouched:
		outcome.Summary = "the host had the earlier Metadata already"
	default:
		outcome.Verdict, outcome.Summary = NotApplied, "nothing acted on the rollback, so the host keeps the update"
	}
	return o.accountForLacks(outcome)
}

func (o *observation) failedRun() *event.Failure {
	if i := slices.IndexFunc(o.runs, func(r event.Run) bool { return r.Failure != nil }); i >= 0 {
		return o.runs[i].Failure
	}
	return nil
}

// judge combines the signals that the stack received with the host's failure, which may be nil. clean starts the
// summary if the stack waits for nothing and nothing failed.
func (o *observation) judge(failure *event.Failure, clean string) Outcome {
	verdict, summary := o.verdictFromSignals()
	badStatus := o.reportedFailure()
	switch {
	case verdict == Success && failure != nil:
		verdict = Broken
		summary = "the stack would hear SUCCESS, though the host has failed"
	case verdict == Clean && failure != nil:
		verdict = Broken
		summary = "the host has failed, and the stack waits for no signal, so it would never know"
	case verdict.OK() && badStatus != "":
		verdict = Broken
		summary = "the stack would go on, though the host has reported " + badStatus
	case verdict == Clean:
		summary = clean + "; the stack waits for no signal"
	case verdict == Success && o.gaveUp:
		o.warn("after its signal, the rehearsal gave up waiting for " + o.waitingFor())
	}
	if o.halted && verdict.OK() {
		o.warn("the host has shut itself down")
	}
	return Outcome{
		Verdict: verdict, Summary: summary, Failure: failure, Warnings: o.warnings,
		Signals:  append([]fakeaws.Signal{}, o.signals...),
		Duration: time.Since(o.began).Round(time.Millisecond).Seconds(),
	}
}

// verdictFromSignals returns the verdict and its summary, going by the signals alone.
func (o *observation) verdictFromSignals() (Verdict, string) {
	open := o.openWaits()
	if w, signal := o.failedWait(); signal != nil {
		summary := w.Resource + " would fail, and the stack roll back"
		if signal.Reason != "" {
			summary += ": " + signal.Reason
		}
		return Failure, summary
	}
	switch {
	case o.decided():
		return Success, o.waits[0].Resource + " has its signal, and the stack would go on"
	case o.expired != nil:
		return NoSignal, fmt.Sprintf("no signal would come in time: %s waits %v, and the host was still waiting for %s",
			o.expired.Resource, o.expired.Timeout, o.waitingFor())
	case o.gaveUp:
		return Unknown, "--timeout ran out while waiting for " + o.waitingFor()
	case len(open) > 0:
		return NoSignal, o.describeWait(open[0])
	}
	return Clean, ""
}

// describeWait explains why a wait would never get enough signals.
func (o *observation) describeWait(w stack.Wait) string {
	waits := w.Resource + " would wait"
	if w.Timeout > 0 {
		waits += fmt.Sprint(" ", w.Timeout)
	}
	successes, _ := o.tally(w)
	isFor := func(signal fakeaws.Signal) bool { return signal.Resource == w.Resource || w.Takes(signal) }
	switch {
	case w.Blocks:
		return "no signal would ever come, as the instance depends on " + w.Resource + ", and so is never launched"
	case !slices.ContainsFunc(o.signals, isFor):
		return "no signal would ever come: " + waits + ", and then fail"
	case w.Handle != "" && !slices.ContainsFunc(o.signals, w.Takes):
		return "no signal would count, as it must go to the URL of " + w.Handle + ": " + waits + ", and then fail"
	case w.After != "" && successes == 0:
		return fmt.Sprintf("the signal would come too early, as %s is created only after %s has had its own",
			w.Resource, w.After)
	case w.OwnID && !slices.ContainsFunc(o.signals, w.Takes):
		return "no signal would count, as its id isn't the instance's: " + waits + ", and then fail"
	}
	return fmt.Sprintf("too few signals would come: %s for %d with different ids, and get %d",
		waits, w.Count, successes)
}

// reportedFailure returns the status of the first signal that reports a failure, to any receiver, or "".
func (o *observation) reportedFailure() string {
	for _, signal := range o.signals {
		if slices.Contains([]string{"FAILURE", "ABANDON", "Unhealthy"}, signal.Status) {
			return signal.Status
		}
	}
	return ""
}
