package report

import (
	"slices"
	"sync"
	"time"
)

const (
	// lag is the least delay before a deferred save. Quick steps come in thousands, too many to save after each.
	lag = 100 * time.Millisecond
	// maxEagerSteps is the step count after which all saves are deferred.
	// Saving the whole record before every step would make a long run quadratic.
	maxEagerSteps = 500
)

// Recorder keeps a run's record current. It is safe for concurrent use.
type Recorder struct {
	save func(*Run)

	mu      sync.Mutex
	run     *Run
	began   time.Time // of the last step
	pending *time.Timer
}

// NewRecorder returns a recorder that owns run, and calls save to store it. save is called with the recorder locked,
// possibly from another goroutine.
func NewRecorder(run *Run, save func(*Run)) *Recorder { return &Recorder{save: save, run: run} }

// Update calls change on the record, with the recorder locked.
// The change is not saved until the next step or the run's end.
func (r *Recorder) Update(change func(*Run)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change(r.run)
}

// Begin records that a step has started. It saves the record at once, or after a short delay for a file's step or in a
// very long run. It does nothing once the run has ended.
func (r *Recorder) Begin(id StepID) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.run.Status != Running {
		return
	}
	r.began = time.Now()
	r.run.Steps = append(r.run.Steps, Step{StepID: id, Outcome: Running})
	count := len(r.run.Steps)
	if id.Section != "files" && count <= maxEagerSteps {
		r.flush()
	} else if r.pending == nil {
		r.pending = time.AfterFunc(lag+time.Duration(count)*20*time.Microsecond, r.flushPending)
	}
}

func (r *Recorder) flushPending() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.pending != nil {
		r.flush()
	}
}

// End records the outcome of the step that is running, if there is one.
func (r *Recorder) End(outcome Status) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.end(outcome)
}

func (r *Recorder) end(outcome Status) {
	if n := len(r.run.Steps); n > 0 && r.run.Steps[n-1].Outcome == Running {
		r.run.Steps[n-1].Outcome = outcome
		r.run.Steps[n-1].Duration = secondsSince(r.began)
	}
}

// Snapshot returns a copy of the record so far.
func (r *Recorder) Snapshot() *Run {
	r.mu.Lock()
	defer r.mu.Unlock()
	run := *r.run
	run.Steps = slices.Clone(run.Steps)
	return &run
}

// Finish marks the run as succeeded if err is nil, and as failed otherwise. It saves the record, and returns a copy.
func (r *Recorder) Finish(err error) *Run {
	r.Update(func(run *Run) {
		run.Status = Succeeded
		run.Suspended = false
		if err != nil {
			r.end(Failed)
			run.Fail(err)
		}
		r.flush()
	})
	return r.Snapshot()
}

// Suspend marks the run as waiting for a reboot. It saves the record, and returns a copy.
func (r *Recorder) Suspend() *Run {
	r.Update(func(run *Run) {
		run.Suspended = true
		r.flush()
	})
	return r.Snapshot()
}

func (r *Recorder) flush() {
	if r.pending != nil {
		r.pending.Stop()
		r.pending = nil
	}
	r.run.Duration = secondsSince(r.run.Started)
	r.save(r.run)
}
