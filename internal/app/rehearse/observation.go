//go:build unix

package rehearse

import (
	"cmp"
	"slices"
	"time"

	"example.com/cfn-bootstrap/internal/app/rehearse/event"
	"example.com/cfn-bootstrap/internal/app/rehearse/stack"
	"example.com/cfn-bootstrap/internal/fakeaws"
)

// keptLines is how many of the last lines of UserData's output are reported with its failure.
const keptLines = 20

// observation accumulates the guest's events during one stage. The verdict on that stage is made from it.
type observation struct {
	stage int
	waits []stack.Wait
	// hooks are the launch hooks that have yet to be answered.
	hooks []string
	began time.Time

	activity event.Activity
	signals  []fakeaws.Signal
	// runs has the latest run of cfn-init for each Key, so a retry replaces the run that failed.
	runs         []event.Run
	script, part *event.Failure
	output       []string
	skipped      string
	warnings     []string
	lacks        []Lack
	// ran is true if some part of UserData was acted on. otherHelpers is true if UserData replaced our helpers.
	ran, otherHelpers bool

	// expired is a wait that has timed out, or nil. gaveUp is true if the rehearsal's own deadline has passed.
	expired                  *stack.Wait
	gaveUp, halted, rebooted bool
}

func newObservation(stage int, waits []stack.Wait) *observation {
	return &observation{stage: stage, waits: waits, began: time.Now(), activity: booting()}
}

func booting() event.Activity { return event.Activity{WaitingFor: "the host to start"} }

func (o *observation) add(e event.Event) {
	switch {
	case e.Warning != "":
		o.warn(e.Warning)
	case e.Ran:
		o.ran = true
	case e.OtherHelpers:
		o.otherHelpers = true
		o.warn("UserData has replaced cfn-init, so the rehearsal ran those helpers instead of cfn-bootstrap's")
	case e.Skipped != "":
		o.skipped = e.Skipped
	case e.Output != nil:
		o.output = append(o.output[max(0, len(o.output)+1-keptLines):], *e.Output)
	case e.Run != nil:
		o.runs = slices.DeleteFunc(o.runs, func(earlier event.Run) bool { return earlier.Key == e.Run.Key })
		o.runs = append(o.runs, *e.Run)
	case e.Script != nil:
		o.script = cmp.Or(o.script, e.Script)
	case e.Part != nil:
		o.part = cmp.Or(o.part, e.Part)
	case e.Signal != nil:
		o.signals = append(o.signals, *e.Signal)
		o.hooks = slices.DeleteFunc(slices.Clone(o.hooks), func(name string) bool { return name == e.Signal.Hook })
	case e.Activity != nil && e.Activity.Stage == o.stage:
		o.activity = *e.Activity
	}
}

func (o *observation) warn(text string) {
	if !slices.Contains(o.warnings, text) {
		o.warnings = append(o.warnings, text)
	}
}

// addLacks records the lacks that are new, up to a limit. The first lack that skips work is recorded even past the
// limit, since it decides the verdict.
func (o *observation) addLacks(lacks ...Lack) {
	const most = 10
	for _, l := range lacks {
		isNew := !slices.ContainsFunc(o.lacks, func(known Lack) bool { return known.What == l.What })
		if isNew && (len(o.lacks) < most || l.skipsWork && !o.hasSkippedWork()) {
			o.lacks = append(o.lacks, l)
		}
	}
}

func (o *observation) hasSkippedWork() bool {
	return slices.ContainsFunc(o.lacks, func(l Lack) bool { return l.skipsWork })
}

// tally returns how many successes a wait has had, and the failure signal, if one came before there were enough.
func (o *observation) tally(w stack.Wait) (successes int, failure *fakeaws.Signal) {
	senders := map[string]bool{}
	exists := w.After == ""
	for _, signal := range o.signals {
		exists = exists || signal.Resource == w.After
		switch {
		case w.Blocks, !exists, successes >= w.Count, !w.Takes(signal), senders[signal.UniqueID]:
		case signal.Status == "FAILURE":
			return successes, &signal
		case signal.Status == "SUCCESS":
			senders[signal.UniqueID] = true
			successes += w.Worth(signal)
		}
	}
	return successes, nil
}

// failedWait returns the first wait that has received a failure, and that signal. The signal is nil if there is none.
func (o *observation) failedWait() (stack.Wait, *fakeaws.Signal) {
	for _, w := range o.waits {
		if _, failure := o.tally(w); failure != nil {
			return w, failure
		}
	}
	return stack.Wait{}, nil
}

// openWaits returns the waits that don't have enough successes yet.
func (o *observation) openWaits() []stack.Wait {
	return slices.DeleteFunc(slices.Clone(o.waits), func(w stack.Wait) bool {
		successes, _ := o.tally(w)
		return successes >= w.Count
	})
}

// decided reports whether the signals have decided the stack's result: one wait has failed, or all have succeeded.
func (o *observation) decided() bool {
	_, failure := o.failedWait()
	return failure != nil || len(o.waits) > 0 && len(o.openWaits()) == 0
}

func (o *observation) expire(elapsed time.Duration) {
	for _, w := range o.openWaits() {
		if !o.decided() && w.Timeout > 0 && elapsed > w.Timeout {
			o.expired = &w
		}
	}
}

// waitingFor describes what may still change the verdict. It returns "" if nothing can.
func (o *observation) waitingFor() string {
	_, failure := o.failedWait()
	if failure != nil || len(o.openWaits()) == 0 && len(o.hooks) == 0 {
		return o.activity.WaitingFor
	}
	return cmp.Or(o.activity.WaitingFor, o.activity.Lingering)
}

func (o *observation) settled() bool { return o.waitingFor() == "" }
