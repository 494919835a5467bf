package guest

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strconv"

	"example.com/cfn-bootstrap/internal/app/rehearse/event"
	"example.com/cfn-bootstrap/internal/state"
	"example.com/cfn-bootstrap/internal/state/report"
)

// recordFollower emits the steps that cfn-init adds to its record of a run.
type recordFollower struct {
	// seen is the record as it last was. It is nil while there is none.
	seen *report.Run
}

// advance emits the steps that are new in record, and reports whether the record has changed at all.
func (f *recordFollower) advance(record *report.Run) (changed bool) {
	if reflect.DeepEqual(record, f.seen) {
		return false
	}
	reported := 0
	switch {
	case f.seen == nil:
	case f.seen.Process == record.Process:
		reported = len(f.seen.Steps)
	case f.seen.Started.Equal(record.Started): // it is being resumed, at the step where it stopped
		reported = max(len(f.seen.Steps)-1, 0)
	}
	for _, step := range record.Steps[min(reported, len(record.Steps)):] {
		emit(event.Event{Step: step.String()})
	}
	f.seen = record
	return true
}

// selfReportMark returns the path of the marker file that says that a process emits the events of its own run.
func selfReportMark(pid int) string { return filepath.Join("/run", Program+"-"+strconv.Itoa(pid)) }

// markSelfReport makes [recordFollower.followInstalled] skip this process's run.
func markSelfReport() {
	_ = os.WriteFile(selfReportMark(os.Getpid()), nil, 0o644) // only root can, and only root's record is followed
}

// followInstalled emits the steps and results of a cfn-bootstrap that the template has installed over the rehearsal's
// own. That build emits no events itself, so its record of the run is the only source.
func (f *recordFollower) followInstalled(dir *state.Dir) {
	record, err := dir.LastRun()
	if err != nil || exists(selfReportMark(record.PID)) {
		return
	}
	if f.advance(record) && record.Status != report.Running {
		emit(event.Event{Run: runOf(record)})
	}
}

func runOf(record *report.Run) *event.Run {
	run := &event.Run{Key: fmt.Sprint(record.Resource, record.File, record.ConfigSets, record.Refresh)}
	run.Resource, run.ConfigSets = record.Resource, record.ConfigSets
	if record.Status != report.Failed {
		return run
	}
	run.Failure = &event.Failure{Step: "cfn-init", Error: record.Error, Output: record.Output}
	if step, ok := record.StoppedAt(); ok {
		run.Failure.Step = step.String()
	}
	if record.Rollback != nil {
		run.Failure.Rollback = record.Rollback.Summary()
		run.Failure.Left = record.Rollback.Lines()[1:]
		run.RolledBack = record.Rollback.Succeeded()
	}
	return run
}
