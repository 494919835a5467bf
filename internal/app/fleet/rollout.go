// Package fleet makes a stack update a deployment. Hosts take turns at it, the first failure halts it,
// and a person can see which host has which revision. S3 is the only coordinator.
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

// formatVersion is that of both kinds of object.
const formatVersion = 1

// RolloutName names the rollout of a revision in a stack update. Names sort by the update's time, which is
// CloudFormation's and so the same on every host.
func RolloutName(update revision.Update, id string) string {
	return update.Time.UTC().Format("20060102T150405.000Z") + "-" + id
}

// Rollout is the shared state of one stack update. All of its times are by S3's clock.
type Rollout struct {
	Version int `json:"version"`
	// Serial grows with each write. An ETag is a digest of the content, so without it a write that was held up
	// could match a later version that happens to say the same.
	Serial int `json:"serial"`
	// Turns has the hosts that are updating, by instance id.
	Turns     map[string]Lease `json:"turns,omitempty"`
	Succeeded []string         `json:"succeeded,omitempty"`
	Halt      *Halt            `json:"halt,omitempty"`
}

// Lease is a host's last sign of life in its turn.
type Lease struct {
	// Until is when the host counts as silent. Its turn then goes to nobody else, as it may still be at work.
	Until time.Time `json:"until"`
	Step  string    `json:"step,omitempty"`
}

// Halt is why a rollout has stopped.
type Halt struct {
	Instance string `json:"instance"`
	// Step is where the host failed, or where it was last heard from.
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

// admits reports whether a host may update now. One that has a turn already keeps it:
// its reply may have been lost, or its last run killed.
func (r *Rollout) admits(instance string, now time.Time) bool {
	if r.Halt != nil {
		return false
	}
	return r.hasTurn(instance) || len(r.Turns) < r.limit() && r.silence(now) == nil
}

// silence returns the halt that a host whose lease has run out calls for, or nil.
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

// halt keeps an earlier halt, which is the cause.
func (r *Rollout) halt(h *Halt) bool {
	isFirst := r.Halt == nil
	if isFirst {
		r.Halt = h
	}
	return r.release(h.Instance) || isFirst
}

// reopen also forgets the hosts that are silent, or they would halt the rollout again.
func (r *Rollout) reopen(now time.Time) bool {
	stopped := r.Halt != nil || r.silence(now) != nil
	r.Halt = nil
	maps.DeleteFunc(r.Turns, func(_ string, lease Lease) bool { return now.After(lease.Until) })
	return stopped
}
