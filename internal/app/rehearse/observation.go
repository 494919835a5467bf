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

// keptLines is how much of UserData's output goes with its failure.
const keptLines = 20

// observation is all that has been seen of one stage.
type observation struct {
	stage int
	waits []stack.Wait
	// hooks are the launch hooks that have yet to be answered.
	hooks []string
	began time.Time

	activity event.Activity
	signals  []fakeaws.Signal
	// runs has the last try at each piece of work.
	runs         []event.Run
	script, part *event.Failure
	output       []string
	skipped      string
	warnings     []string
	lacks        []Lack
	// ran tells that some of UserData has been acted on, and otherHelpers that ours have been replaced.
	ran, otherHelpers bool

	// expired is a wait whose time ran out. gaveUp tells that the rehearsal's did.
	expired                  *stack.Wait
	gaveUp, halted, rebooted bool
}

func newObservation(stage int, waits []stack.Wait) *observation {
	return &observation{stage: stage, waits: waits, began: time.Now(), activity: booting()}
}

func booting() event.Activity { return event.Activity{Busy: "the host to start"} }

func (o *observation) add(e event.Event) {
	switch {
	case e.Warning != "":
		o.warn(e.Warning)
	case e.Ran:
		o.ran = true
	case e.OtherHelpers:
		o.otherHelpers = true
		o.warn("UserData has replaced cfn-init, so other helpers than ours were rehearsed")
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

func (o *observation) lack(lacks ...Lack) {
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

// answer returns how many successes a wait has had, and any failure that came before they were enough.
func (o *observation) answer(w stack.Wait) (successes int, failure *fakeaws.Signal) {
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

// refused returns the first wait that has been told of a failure.
func (o *observation) refused() (stack.Wait, *fakeaws.Signal) {
	for _, w := range o.waits {
		if _, failure := o.answer(w); failure != nil {
			return w, failure
		}
	}
	return stack.Wait{}, nil
}

// open returns the waits that have yet to be met.
func (o *observation) open() []stack.Wait {
	return slices.DeleteFunc(slices.Clone(o.waits), func(w stack.Wait) bool {
		successes, _ := o.answer(w)
		return successes >= w.Count
	})
}

// decided reports whether the stack has heard enough.
func (o *observation) decided() bool {
	_, failure := o.refused()
	return failure != nil || len(o.waits) > 0 && len(o.open()) == 0
}

func (o *observation) expire(elapsed time.Duration) {
	for _, w := range o.open() {
		if !o.decided() && w.Timeout > 0 && elapsed > w.Timeout {
			o.expired = &w
		}
	}
}

// waitingFor returns what may still change the verdict, if anything.
func (o *observation) waitingFor() string {
	_, failure := o.refused()
	if failure != nil || len(o.open()) == 0 && len(o.hooks) == 0 {
		return o.activity.Busy
	}
	return cmp.Or(o.activity.Busy, o.activity.Lingering)
}

func (o *observation) settled() bool { return o.waitingFor() == "" }
