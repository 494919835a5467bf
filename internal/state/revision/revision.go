// Package revision records which revision of a resource's Metadata a host has applied, attempted or rejected.
// cfn-init writes the [Record], and cfn-hup and cfn-bootstrap status read it. [Standing] and [Outcome] cover what the
// host reports to its stack and its fleet.
package revision

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/cfn-bootstrap/internal/sys/proc"
)

// MaxTries is the limit on retries: a revision is rejected once this many runs of it have changed the host and failed.
// [TooManyTries] spells the number out.
const MaxTries = 3

// Revision identifies the Metadata that a run applies.
type Revision struct {
	// ID is a short digest, which is the same on every host.
	ID string
	// Configs has a digest of each selected config, by name.
	Configs map[string]string
}

// Key identifies a record: runs with the same stack, resource and configSets share one.
type Key struct {
	Stack      string   `json:"stack"`
	Resource   string   `json:"resource"`
	ConfigSets []string `json:"configSets"`
}

// Parts returns the key as a list.
func (k Key) Parts() []string { return append([]string{k.Stack, k.Resource}, k.ConfigSets...) }

// IsSibling reports whether other has the same stack and resource as k, but different configSets.
func (k Key) IsSibling(other Key) bool {
	return k.Stack == other.Stack && k.Resource == other.Resource && !slices.Equal(k.ConfigSets, other.ConfigSets)
}

// Update identifies the stack operation that last touched a resource.
type Update struct {
	Time   time.Time `json:"time"`
	Status string    `json:"status"`
}

// InProgress reports whether the operation has yet to end. When it ends, the stack reports a new Time.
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

// Record is the host's revision state for one [Key]. It is stored as JSON.
//
// The methods for events, such as Begin and Fail, return an updated copy. They neither modify the receiver nor save it.
type Record struct {
	Key
	StackID string `json:"stackId,omitempty"`
	// Applied is the revision of the last run that succeeded and has not been undone.
	Applied string `json:"applied,omitempty"`
	// Attempted is the revision of a later run that has not succeeded. The host may hold any part of it.
	Attempted string `json:"attempted,omitempty"`
	// Rejected equals Attempted if cfn-hup must not deploy that revision again, and is empty otherwise.
	Rejected string `json:"rejected,omitempty"`
	Reason   Reason `json:"reason,omitempty"`

	// Update is the stack update that the last run saw. Each new stack update resets Failures and Tries.
	Update Update `json:"update,omitzero"`
	// Failures counts the failed runs of Attempted. Tries counts the runs of Attempted that changed the host.
	Failures int       `json:"failures,omitempty"`
	Tries    int       `json:"tries,omitempty"`
	FailedAt time.Time `json:"failedAt,omitzero"`
	// Process is the run that has begun and has not recorded its end. It is zero if there is none.
	Process proc.Identity `json:"process,omitzero"`
	// Configs is the [Revision.Configs] of Applied.
	Configs map[string]string `json:"configs,omitempty"`
}

// IsAt reports whether revision id is applied, and nothing has been attempted since.
func (r Record) IsAt(id string) bool { return r.Applied == id && r.Attempted == "" }

// IsOvertaken reports whether a run of other configSets has since applied another version of one of the configs.
func (r Record) IsOvertaken() bool {
	return r.Attempted != "" && r.Failures == 0 && r.Process == proc.Identity{}
}

// HasTried reports whether id is the attempted revision, and update is not a newer stack update than the attempt's.
// If so, the record's counts and rejection still apply.
func (r Record) HasTried(id string, update Update) bool {
	// A rollback by hand doesn't query the stack, so r.Update may be out of date.
	// A stack update from before the rollback must not count as new.
	beforeRollback := r.Reason == UndoneByHand && update.Time.Before(r.FailedAt)
	return r.Attempted == id && (beforeRollback || !update.Follows(r.Update))
}

// Rejection returns a [RejectedError] if revision id must not be deployed again in this stack update, and otherwise
// nil.
func (r Record) Rejection(id string, update Update) error {
	if r.Rejected == "" || !r.HasTried(id, update) {
		return nil
	}
	return RejectedError{id, r.Reason}
}

// RejectedError reports that a revision must not be deployed again.
type RejectedError struct {
	ID     string
	Reason Reason
}

func (e RejectedError) Error() string {
	return fmt.Sprintf("revision %s is rejected, since %s", e.ID, e.Reason)
}

// Begin returns the record for when this process starts to apply revision id.
// It resets the counts and any rejection, unless [Record.HasTried] is true.
func (r Record) Begin(id string, update Update) Record {
	if !r.HasTried(id, update) {
		r = r.withAttempt(id)
	}
	r.Update = update
	r.Process = proc.Self()
	return r
}

// withAttempt returns the record with id as Attempted, and with no counts, rejection or process.
func (r Record) withAttempt(id string) Record {
	return Record{
		Key: r.Key, StackID: r.StackID, Applied: r.Applied, Configs: r.Configs, Update: r.Update, Attempted: id,
	}
}

// CountTry returns the record for when the run first changes the host.
// It counts the try, and rejects the revision at [MaxTries]. Counting this early includes a run that is killed later.
func (r Record) CountTry() Record {
	r.Tries++
	if r.Tries >= MaxTries && r.Rejected == "" {
		return r.Reject(TooManyTries)
	}
	return r
}

// Succeed returns the record for a run that has applied revision and passed its checks.
func (r Record) Succeed(revision Revision) Record {
	r = r.withAttempt("")
	r.Applied = revision.ID
	r.Configs = revision.Configs
	return r
}

// Fail returns the record for a run that has failed.
func (r Record) Fail() Record {
	r.Failures++
	r.FailedAt = time.Now()
	r.Process = proc.Identity{}
	return r
}

// Reject returns the record with the attempted revision rejected, so that cfn-hup doesn't deploy it again.
func (r Record) Reject(reason Reason) Record {
	r.Rejected = r.Attempted
	r.Reason = reason
	return r
}

// Undo returns the record for a rollback by hand. before is the record from before the undone run: its revision becomes
// the applied one again, and the undone revision is rejected.
func (r Record) Undo(before Record) Record {
	if r.Attempted == "" {
		r = r.withAttempt(r.Applied)
	}
	r.Applied = before.Applied
	r.Configs = before.Configs
	return r.Reject(UndoneByHand).Fail()
}

// Overtake returns the record for when a run of other configSets changes the host. If that run has a different version
// of one of r's applied configs, its revision becomes Attempted, and differs is true. A record that already has an
// attempt is returned unchanged.
func (r Record) Overtake(other Revision) (_ Record, differs bool) {
	for name, digest := range other.Configs {
		if ours, shared := r.Configs[name]; shared && ours != digest && r.Attempted == "" {
			return r.withAttempt(other.ID), true
		}
	}
	return r, false
}
