//go:build unix

package rehearse

import (
	"example.com/cfn-bootstrap/internal/app/rehearse/event"
	"example.com/cfn-bootstrap/internal/fakeaws"
)

// Verdict is the one-word result of a boot, an update, a rollback or a rotation.
type Verdict string

// The verdicts.
const (
	// Success and Failure are the signals that a waiting stack would have received. NoSignal means that it would have
	// timed out.
	Success  Verdict = "SUCCESS"
	Failure  Verdict = "FAILURE"
	NoSignal Verdict = "NO_SIGNAL"
	// Clean means that the stack waits for no signal, and nothing failed.
	Clean Verdict = "CLEAN"
	// Broken means that the host has failed, but the stack would continue as if it hadn't.
	Broken Verdict = "BROKEN"
	// NotApplied means that nothing acted on the UserData, the Init block or the update.
	NotApplied Verdict = "NOT_APPLIED"
	// Unknown means that the rehearsal could not see all that matters, or that its host lacked something.
	Unknown Verdict = "UNKNOWN"
)

// OK reports whether the verdict is a pass, for both the stack and the host.
func (v Verdict) OK() bool { return v == Success || v == Clean }

// Result is how a rehearsal ended.
type Result struct {
	OK   bool    `json:"ok"`
	Boot Outcome `json:"boot"`
	// Update is nil if there was none, or if the boot failed.
	Update *Outcome `json:"update,omitempty"`
	// Rollback is nil unless the update has failed the stack.
	Rollback *Outcome `json:"rollback,omitempty"`
	// Rotation is nil if there was none, or if something before it failed.
	Rotation *Outcome `json:"rotation,omitempty"`
	// RoleCalls has each request that the instance's role signed, once.
	RoleCalls []fakeaws.RoleCall `json:"roleCalls"`
	// Check has the findings of the check.
	Check []string `json:"check"`
	// MadeUp names the values that the boot used, and that nobody supplied.
	MadeUp []string `json:"madeUp"`
}

// Outcome is a verdict with the evidence for it.
type Outcome struct {
	Verdict  Verdict          `json:"verdict"`
	Summary  string           `json:"summary"`
	Failure  *event.Failure   `json:"failure,omitempty"`
	Signals  []fakeaws.Signal `json:"signals"`
	Lacking  []Lack           `json:"lacking,omitempty"`
	Warnings []string         `json:"warnings,omitempty"`
	Duration float64          `json:"durationSeconds"`
}
