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

// recordFollower tells of the steps that cfn-init adds to its record of a run.
type recordFollower struct {
	// seen is the record as it last was. It is nil while there is none.
	seen *report.Run
}

// advance tells of the steps that are new in record, and reports whether the record has changed at all.
func (f *recordFollower) advance(record *report.Run) (changed bool) {
	if reflect.DeepEqual(record, f.seen) {
		return false
	}
	told := 0
	switch {
	case f.seen == nil:
	case f.seen.Process == record.Process:
		told = len(f.seen.Steps)
	case f.seen.Started.Equal(record.Started): // it is being resumed, at the step where it stopped
		told = max(len(f.seen.Steps)-1, 0)
	}
	for _, step := range record.Steps[min(told, len(record.Steps)):] {
		tell(event.Event{Step: step.String()})
	}
	f.seen = record
	return true
}

// selfReportMark is the file that says that a process tells of its own run.
func selfReportMark(pid int) string { return filepath.Join("/run", Program+"-"+strconv.Itoa(pid)) }

// markSelfReport keeps [recordFollower.followInstalled] away from this process's run.
func markSelfReport() {
	_ = os.WriteFile(selfReportMark(os.Getpid()), nil, 0o644) // only root can, and only root's record is followed
}

// followInstalled tells of the runs of a cfn-bootstrap that the template has installed over the rehearsal's own.
// Unlike that one, it knows nothing of rehearsals, so its record is all there is to go by.
func (f *recordFollower) followInstalled(dir *state.Dir) {
	record, err := dir.LastRun()
	if err != nil || exists(selfReportMark(record.PID)) {
		return
	}
	if f.advance(record) && record.Status != report.Running {
		tell(event.Event{Run: runOf(record)})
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
