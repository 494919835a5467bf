// Package revision is what a host knows about its own version of a resource's Metadata.
// cfn-init writes the record, and cfn-hup and cfn-bootstrap status read it.
package revision

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/cfn-bootstrap/internal/sys/proc"
)

// MaxTries is how many failed runs of one revision may change the host before the revision is rejected.
const MaxTries = 3

// Revision identifies the Metadata that a run applies.
type Revision struct {
	// ID is a short digest, which is the same on every host.
	ID string
	// Configs has a digest of each selected config, by name.
	Configs map[string]string
}

// Key says which runs share a record.
type Key struct {
	Stack      string   `json:"stack"`
	Resource   string   `json:"resource"`
	ConfigSets []string `json:"configSets"`
}

// Parts returns the key as a list.
func (k Key) Parts() []string { return append([]string{k.Stack, k.Resource}, k.ConfigSets...) }

// IsSibling reports whether another key is of the same resource, with other configSets.
func (k Key) IsSibling(other Key) bool {
	return k.Stack == other.Stack && k.Resource == other.Resource && !slices.Equal(k.ConfigSets, other.ConfigSets)
}

// Update identifies the stack operation that last touched a resource.
type Update struct {
	Time   time.Time `json:"time"`
	Status string    `json:"status"`
}

// InProgress reports whether the operation has yet to end. Its end has another time.
func (u Update) InProgress() bool { return strings.HasSuffix(u.Status, "_IN_PROGRESS") }

// Follows reports whether u is a later stack update than earlier, and not merely the end of the same one.
func (u Update) Follows(earlier Update) bool {
	switch {
	case earlier.Status == "CREATE_IN_PROGRESS":
		return strings.HasPrefix(u.Status, "UPDATE_")
	case earlier.InProgress():
		return false
	}
	return !u.Time.Equal(earlier.Time)
}

// Reason is why a revision was rejected.
type Reason string

// The reasons.
const (
	Unhealthy    Reason = "it failed its health checks"
	TooManyTries Reason = "three runs of it changed the host and failed"
	UndoneByHand Reason = "it was rolled back by hand"
)

// Record is stored as JSON. Its methods return the record that follows an event, and change nothing.
type Record struct {
	Key
	StackID string `json:"stackId,omitempty"`
	// Applied is the revision of the last run that succeeded and has not been undone.
	Applied string `json:"applied,omitempty"`
	// Attempted is the revision of a later run that has not succeeded. The host may hold any part of it.
	Attempted string `json:"attempted,omitempty"`
	// Rejected is Attempted, if cfn-hup is not to deploy that again.
	Rejected string `json:"rejected,omitempty"`
	Reason   Reason `json:"reason,omitempty"`

	// Update is the stack update that the last run saw. The counts start again with each one.
	Update Update `json:"update,omitzero"`
	// Failures counts the failed runs of Attempted, and Tries the runs of it that changed the host.
	Failures int       `json:"failures,omitempty"`
	Tries    int       `json:"tries,omitempty"`
	FailedAt time.Time `json:"failedAt,omitzero"`
	// Process is the run that has begun, and has not recorded its end.
	Process proc.Identity `json:"process,omitzero"`
	// Configs is the [Revision.Configs] of Applied.
	Configs map[string]string `json:"configs,omitempty"`
}

// IsAt reports whether the host has a revision, and no part of any other.
func (r Record) IsAt(id string) bool { return r.Applied == id && r.Attempted == "" }

// IsOvertaken reports whether a run of other configSets has since applied another version of one of the configs.
func (r Record) IsOvertaken() bool {
	return r.Attempted != "" && r.Failures == 0 && r.Process == proc.Identity{}
}

// HasTried reports whether the record's failures are those of this revision, in this stack update.
func (r Record) HasTried(id string, update Update) bool {
	// A rollback by hand doesn't ask the stack, which may have had updates since the last run.
	beforeRollback := r.Reason == UndoneByHand && update.Time.Before(r.FailedAt)
	return r.Attempted == id && (beforeRollback || !update.Follows(r.Update))
}

// Rejection returns why a revision is not to be deployed again in this stack update, or nil.
func (r Record) Rejection(id string, update Update) error {
	if r.Rejected == "" || !r.HasTried(id, update) {
		return nil
	}
	return RejectedError{id, r.Reason}
}

// RejectedError is a revision that is not to be deployed again.
type RejectedError struct {
	ID     string
	Reason Reason
}

func (e RejectedError) Error() string {
	return fmt.Sprintf("revision %s is rejected, since %s", e.ID, e.Reason)
}

// Begin is the record while this process applies a revision.
func (r Record) Begin(id string, update Update) Record {
	if !r.HasTried(id, update) {
		r = r.withAttempt(id)
	}
	r.Update = update
	r.Process = proc.Self()
	return r
}

// withAttempt starts the counts again.
func (r Record) withAttempt(id string) Record {
	return Record{
		Key: r.Key, StackID: r.StackID, Applied: r.Applied, Configs: r.Configs, Update: r.Update, Attempted: id,
	}
}

// Change is the record once the run changes the host. It holds for a run that is then killed, too.
func (r Record) Change() Record {
	r.Tries++
	if r.Tries >= MaxTries && r.Rejected == "" {
		return r.Reject(TooManyTries)
	}
	return r
}

// Succeed is the record after a run that applied a revision and passed its checks.
func (r Record) Succeed(revision Revision) Record {
	r = r.withAttempt("")
	r.Applied = revision.ID
	r.Configs = revision.Configs
	return r
}

// Fail is the record after a run that did not.
func (r Record) Fail() Record {
	r.Failures++
	r.FailedAt = time.Now()
	r.Process = proc.Identity{}
	return r
}

// Reject keeps cfn-hup from deploying the attempted revision again.
func (r Record) Reject(reason Reason) Record {
	r.Rejected = r.Attempted
	r.Reason = reason
	return r
}

// Undo is the record after a rollback by hand of the run that followed the record before.
func (r Record) Undo(before Record) Record {
	if r.Attempted == "" {
		r = r.withAttempt(r.Applied)
	}
	r.Applied = before.Applied
	r.Configs = before.Configs
	return r.Reject(UndoneByHand).Fail()
}

// Overtake is the record once a run of other configSets changes the host, and whether that makes a difference.
// It does if the two share a config, and the other run has another version of it.
func (r Record) Overtake(other Revision) (_ Record, differs bool) {
	for name, digest := range other.Configs {
		if ours, shared := r.Configs[name]; shared && ours != digest && r.Attempted == "" {
			return r.withAttempt(other.ID), true
		}
	}
	return r, false
}
