// Package report defines the record of a run, last-run.json: how far the run has got, what it did, and why it failed.
package report

import (
	"fmt"
	"os"
	"slices"
	"time"

	"example.com/cfn-bootstrap/internal/state/stored"
	"example.com/cfn-bootstrap/internal/sys/proc"
)

// FileName is the record's name, in the state directory and in an uploaded report.
const FileName = "last-run.json"

// Version is the version of the record's format.
const Version = 1

// Status is the state of a run, or the outcome of a step.
type Status string

// The states of a run or a step.
const (
	Running   Status = "running"
	Succeeded Status = "succeeded"
	Failed    Status = "failed"
)

// The other outcomes of a step.
const (
	Changed   Status = "changed"
	Unchanged Status = "unchanged"
	Skipped   Status = "skipped"
	// Ignored is a command that failed, and has ignoreErrors.
	Ignored Status = "ignored"
)

// Run is the record of one run. It is stored as JSON.
type Run struct {
	Version  int    `json:"version"`
	Status   Status `json:"status"`
	Stack    string `json:"stack"`
	Resource string `json:"resource"`
	Instance string `json:"instance"`
	// File is the path of the Metadata. It is empty if the Metadata came from the stack.
	File       string   `json:"file,omitempty"`
	ConfigSets []string `json:"configSets"`
	// Revision identifies the Metadata. It is empty until the run has read the Metadata.
	Revision string `json:"revision,omitempty"`
	// Refresh is true if the run only refreshes the secrets of Revision.
	Refresh  bool          `json:"refresh,omitempty"`
	PID      int           `json:"pid"`
	Process  proc.Identity `json:"process,omitzero"`
	Started  time.Time     `json:"started"`
	Duration float64       `json:"durationSeconds"`
	Error    string        `json:"error,omitempty"`
	Output   []string      `json:"output,omitempty"`
	// Killed is true if the run's process ended without recording a result.
	Killed bool `json:"killed,omitempty"`
	// FailedInSignal is true if the failure is cfn-signal's, which added the last step. cfn-init either succeeded or
	// never ran.
	FailedInSignal bool `json:"failedInSignal,omitempty"`
	// Suspended is true if the run is unfinished, and continues after a reboot.
	Suspended bool      `json:"suspended,omitempty"`
	Rollback  *Rollback `json:"rollback,omitempty"`
	Steps     []Step    `json:"steps"`
}

// StepID identifies a step, and is the same in every run. A step that isn't part of a config has only a Name.
type StepID struct {
	Config  string `json:"config,omitempty"`
	Section string `json:"section,omitempty"`
	Name    string `json:"name"`
}

// String names the step for people: `config web, command migrate`.
func (s StepID) String() string {
	switch s.Section {
	case "":
		return s.Name
	case "packages":
		return fmt.Sprintf("config %s, %s packages", s.Config, s.Name)
	}
	kind := s.Section[:len(s.Section)-1] // every section's name is a plural
	return fmt.Sprintf("config %s, %s %s", s.Config, kind, s.Name)
}

// Step is how one step of a run went.
type Step struct {
	StepID
	Outcome  Status  `json:"outcome"`
	Duration float64 `json:"durationSeconds"`
}

// Start returns the record of a run that this process begins now.
func Start() *Run {
	return &Run{
		Version: Version, Status: Running, ConfigSets: []string{},
		PID: os.Getpid(), Process: proc.Self(), Started: time.Now(), Steps: []Step{},
	}
}

// Parse decodes a run's record. The path is used only in errors.
func Parse(path string, data []byte) (*Run, error) {
	run, err := stored.Decode[Run](path, data, Version)
	if err != nil {
		return nil, err
	}
	if !slices.Contains([]Status{Running, Succeeded, Failed}, run.Status) {
		return nil, fmt.Errorf("%s is not the record of a run: it has no status", path)
	}
	return &run, nil
}

// Fail marks the run as failed.
func (r *Run) Fail(err error) {
	r.Status = Failed
	r.Error = err.Error()
	r.Output = proc.Output(err)
}

// FailAt adds a step that began at the given time, and marks it and the run as failed.
func (r *Run) FailAt(name string, began time.Time, err error) {
	r.Steps = append(r.Steps, Step{StepID{Name: name}, Failed, secondsSince(began)})
	r.Fail(err)
}

// ClearSignalFailure removes a failure that cfn-signal added, and marks the run as succeeded again.
// It does nothing unless FailedInSignal is set.
func (r *Run) ClearSignalFailure() {
	if !r.FailedInSignal || len(r.Steps) == 0 {
		return
	}
	r.Steps = r.Steps[:len(r.Steps)-1]
	r.Status = Succeeded
	r.Error = ""
	r.Output = nil
	r.FailedInSignal = false
}

// MarkKilled marks the run as failed and killed. It is for a record that says "running" although its process is gone.
func (r *Run) MarkKilled() {
	r.Status = Failed
	r.Error = "killed before it could finish"
	if r.Suspended {
		r.Error = "stopped for a reboot, and has not been resumed"
	}
	r.Killed = true
	r.Suspended = false
}

// Continue copies the instance, revision and steps from the run's record before a reboot. It drops an unfinished step,
// which will be repeated. It drops a failed step too, unless failed says that the run as a whole had failed.
func (r *Run) Continue(earlier *Run, failed bool) {
	r.Instance = earlier.Instance
	r.Revision = earlier.Revision
	r.Steps = slices.DeleteFunc(earlier.Steps, func(s Step) bool {
		return s.Outcome == Running || s.Outcome == Failed && !failed
	})
}

// StoppedAt returns the first step that has failed or is still running, and false if there is none.
func (r *Run) StoppedAt() (Step, bool) {
	i := slices.IndexFunc(r.Steps, func(s Step) bool { return s.Outcome == Failed || s.Outcome == Running })
	if i < 0 {
		return Step{}, false
	}
	return r.Steps[i], true
}

// Subject returns a key that is equal for runs that do the same job.
// A successful run then counts as the recovery from an earlier failure with the same key.
func (r *Run) Subject() string {
	return fmt.Sprintf("%q %q %q %q %v", r.Stack, r.Resource, r.File, r.ConfigSets, r.Refresh)
}

// InThisBoot reports whether the run began since the host last booted.
func (r *Run) InThisBoot() bool {
	if r.Process.BootID == "" { // the first release didn't store it
		return r.Started.After(proc.BootTime())
	}
	return r.Process.BootID == proc.BootID()
}

// DefaultReason is the reason for a failure at no known step.
const DefaultReason = "Configuration failed."

// Reason returns a message that says where the run failed, and how any rollback went.
// It leaves out the error and the output, which may hold secrets.
func (r *Run) Reason() string {
	reason := DefaultReason
	if step, ok := r.StoppedAt(); ok {
		reason = ReasonAt(step.StepID)
	}
	if r.Rollback != nil {
		reason += " Afterwards: " + r.Rollback.Summary() + "."
	}
	return reason
}

// ReasonAt returns the message for a failure at step.
func ReasonAt(step StepID) string { return fmt.Sprintf("Configuration failed at: %s.", step) }

func secondsSince(t time.Time) float64 { return float64(time.Since(t).Microseconds()) / 1e6 }
