//go:build unix

package rehearse

import (
	"example.com/cfn-bootstrap/internal/app/rehearse/event"
	"example.com/cfn-bootstrap/internal/fakeaws"
)

// Verdict is the end of a boot or an update.
type Verdict string

// The verdicts.
const (
	// Success and Failure are what a stack that waits for signals would have heard. With NoSignal, it would time out.
	Success  Verdict = "SUCCESS"
	Failure  Verdict = "FAILURE"
	NoSignal Verdict = "NO_SIGNAL"
	// Clean is for a stack that waits for nothing.
	Clean Verdict = "CLEAN"
	// Broken is a host that has failed, under a stack that would go on as if it hadn't.
	Broken Verdict = "BROKEN"
	// NotApplied is UserData, an Init block or an update on which nothing acted.
	NotApplied Verdict = "NOT_APPLIED"
	// Unknown is for a rehearsal that could not see all that matters, or whose host lacked something.
	Unknown Verdict = "UNKNOWN"
)

// OK reports whether both the stack and the host are well.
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

// Outcome is a verdict with its grounds.
type Outcome struct {
	Verdict  Verdict          `json:"verdict"`
	Summary  string           `json:"summary"`
	Failure  *event.Failure   `json:"failure,omitempty"`
	Signals  []fakeaws.Signal `json:"signals"`
	Lacking  []Lack           `json:"lacking,omitempty"`
	Warnings []string         `json:"warnings,omitempty"`
	Duration float64          `json:"durationSeconds"`
}
