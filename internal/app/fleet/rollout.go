// Package fleet coordinates the rollout of a stack update across hosts, using only S3. Hosts take turns to update,
// the first failure halts the rollout, and an operator can see which host has which revision.
//
// A host's side starts at [Folder.AwaitTurn], and the operator's side at [Reader].
//
// Below a fleet's prefix, each stack, resource and choice of configSets has a folder:
//
//	STACK/RESOURCE/CONFIGSETS/rollouts/TIME-REVISION.json   a [Rollout], changed only by conditional writes
//	STACK/RESOURCE/CONFIGSETS/hosts/INSTANCE.json           a [revision.Outcome], which only that instance writes
package fleet

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"example.com/cfn-bootstrap/internal/state/revision"
)

// formatVersion is the format version of both rollouts and host records.
const formatVersion = 1

// RolloutName returns the name of the rollout of revision id in a stack update. Names sort by the update's time. That
// time comes from CloudFormation, so every host computes the same name.
func RolloutName(update revision.Update, id string) string {
	return update.Time.UTC().Format("20060102T150405.000Z") + "-" + id
}

// Rollout is the shared state of one stack update. All of its times are by S3's clock.
type Rollout struct {
	Version int `json:"version"`
	// Serial grows with each write, so that no two versions have the same ETag. An ETag is a digest of the content, and
	// a delayed conditional write could otherwise match a later version with the same content.
	Serial int `json:"serial"`
	// Turns has the hosts that are updating, by instance id.
	Turns     map[string]Lease `json:"turns,omitempty"`
	Succeeded []string         `json:"succeeded,omitempty"`
	Halt      *Halt            `json:"halt,omitempty"`
}

// Lease shows that a host with a turn is alive. The host renews it periodically, and is "silent" once it expires.
type Lease struct {
	// Until is when the lease expires. The turn is not given to another host then, as this host may still be updating.
	Until time.Time `json:"until"`
	Step  string    `json:"step,omitempty"`
}

// Halt is why a rollout has stopped.
type Halt struct {
	Instance string `json:"instance"`
	// Step is the step at which the host failed. If Silent is true, it is the last step that the host reported.
	Step   string    `json:"step,omitempty"`
	Silent bool      `json:"silent,omitempty"`
	Time   time.Time `json:"time"`
}

func (h *Halt) String() string {
	switch {
	case !h.Silent:
		return fmt.Sprintf("%s failed at: %s", h.Instance, h.Step)
	case h.Step == "":
		return h.Instance + " fell silent in its turn"
	}
	return fmt.Sprintf("%s fell silent in its turn, after it had reached: %s", h.Instance, h.Step)
}

// limit is how many hosts may update at once: one, or a quarter of those that have succeeded.
func (r *Rollout) limit() int { return max(1, len(r.Succeeded)/4) }

func (r *Rollout) hasTurn(instance string) bool {
	_, has := r.Turns[instance]
	return has
}

// admits reports whether a host may update now. A host that already has a turn keeps it, because the reply to its write
// may have been lost, or its last run killed.
func (r *Rollout) admits(instance string, now time.Time) bool {
	if r.Halt != nil {
		return false
	}
	return r.hasTurn(instance) || len(r.Turns) < r.limit() && r.silence(now) == nil
}

// silence returns a halt for a host whose lease has expired, or nil if no lease has.
func (r *Rollout) silence(now time.Time) *Halt {
	var silent []string
	for instance, lease := range r.Turns {
		if now.After(lease.Until) {
			silent = append(silent, instance)
		}
	}
	if len(silent) == 0 {
		return nil
	}
	first := slices.Min(silent)
	return &Halt{Instance: first, Step: r.Turns[first].Step, Silent: true, Time: now}
}

func (r *Rollout) renew(instance string, lease Lease) {
	if r.Turns == nil {
		r.Turns = map[string]Lease{}
	}
	r.Turns[instance] = lease
}

// The methods below report whether they have changed anything. A second call changes nothing,
// so each is safe to repeat after a write whose reply was lost.

func (r *Rollout) release(instance string) bool {
	had := r.hasTurn(instance)
	delete(r.Turns, instance)
	return had
}

func (r *Rollout) succeed(instance string) bool {
	isNew := !slices.Contains(r.Succeeded, instance)
	if isNew {
		r.Succeeded = append(r.Succeeded, instance)
	}
	return r.release(instance) || isNew
}

// halt ends the turn of h's host and halts the rollout. An earlier halt is kept, because it names the first cause.
func (r *Rollout) halt(h *Halt) bool {
	isFirst := r.Halt == nil
	if isFirst {
		r.Halt = h
	}
	return r.release(h.Instance) || isFirst
}

// reopen clears the halt. It also drops expired leases, which would halt the rollout again.
func (r *Rollout) reopen(now time.Time) bool {
	stopped := r.Halt != nil || r.silence(now) != nil
	r.Halt = nil
	maps.DeleteFunc(r.Turns, func(_ string, lease Lease) bool { return now.After(lease.Until) })
	return stopped
}
