package fleet

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"time"

	"example.com/cfn-bootstrap/internal/state/revision"
)

// State is how far a rollout has got.
type State string

// The states.
const (
	InProgress State = "in-progress"
	Halted     State = "halted"
	// Finished means that every host with a record has succeeded or failed at the rollout's revision.
	Finished State = "finished"
)

// Updating is the status of a host that has a turn. It is derived from the rollout, and never stored in a host's
// record.
const Updating revision.Status = "updating"

// Survey is a snapshot of every deployment below a fleet's prefix.
type Survey []*Deployment

// Deployment is the state of the hosts that share one [Folder], and of their newest rollout.
type Deployment struct {
	revision.Key
	// Name is the rollout's name, and Revision is the revision that it deploys.
	Name     string `json:"name"`
	Revision string `json:"revision"`
	State    State  `json:"state"`
	Halt     *Halt  `json:"halt,omitempty"`
	// Done counts the hosts that have succeeded at Revision, and Updating those in their turn.
	Done     int `json:"done"`
	Updating int `json:"updating"`

	// Hosts holds the hosts' records, sorted with failures first, and with the same revision and outcome adjacent.
	Hosts []revision.Outcome `json:"-"`
	// Missing lists the instances that are in the hosts' Auto Scaling groups but have no record.
	Missing []string `json:"-"`
	// Unreadable holds an error message for each record that could not be read.
	Unreadable []string `json:"-"`

	folder      *Folder
	stackIsBusy bool
}

// conclude computes d's state and counts from the hosts' records and the rollout. now is S3's time of the read.
func (d *Deployment) conclude(rollout Rollout, now time.Time) {
	// Only a waiting host writes a halt for an expired lease, and there may be no waiting host.
	d.Halt = cmp.Or(rollout.Halt, rollout.silence(now))
	// Show the host that halted the rollout as failed if it had no time to report, unless it has succeeded since.
	if h := d.Halt; h != nil && !d.hasReported(h.Instance) && !slices.Contains(rollout.Succeeded, h.Instance) {
		d.overlay(h.Instance, revision.Failed, cmp.Or(h.Step, "an unknown step"))
	}
	for instance, lease := range rollout.Turns {
		if d.Halt == nil || instance != d.Halt.Instance {
			d.overlay(instance, Updating, lease.Step)
		}
	}
	d.State, d.Updating = Finished, len(rollout.Turns)
	for _, host := range d.Hosts {
		switch {
		case host.Status == revision.Succeeded && host.Revision == d.Revision:
			d.Done++
		case !d.hasFailedOutsideTurn(host):
			d.State = InProgress
		}
	}
	switch {
	case d.Halt != nil:
		d.State = Halted
	case d.stackIsBusy, d.Updating > 0, d.isUnknown():
		d.State = InProgress
	}
	slices.SortFunc(d.Hosts, func(a, b revision.Outcome) int {
		return cmp.Or(compareOutcomes(a, b), cmp.Compare(a.Instance, b.Instance))
	})
}

// hasFailedOutsideTurn reports whether a host failed at the rollout's revision without having a turn, as at its first
// boot. Such a host won't take a turn to retry, whereas one that failed in its turn retries if the rollout is reopened.
func (d *Deployment) hasFailedOutsideTurn(host revision.Outcome) bool {
	return host.Status == revision.Failed && host.Revision == d.Revision && !host.InTurn
}

// isUnknown reports whether the groups have members, but no member has a record.
func (d *Deployment) isUnknown() bool { return len(d.Hosts) == 0 && len(d.Missing) > 0 }

// hasReported reports whether a host's record has its success or failure in this rollout.
func (d *Deployment) hasReported(instance string) bool {
	return slices.ContainsFunc(d.Hosts, func(host revision.Outcome) bool {
		return host.Instance == instance && host.Status != revision.Held && host.Rollout == d.Name
	})
}

// overlay updates a host's entry in d.Hosts with newer information from the rollout.
func (d *Deployment) overlay(instance string, status revision.Status, step string) {
	i := slices.IndexFunc(d.Hosts, func(host revision.Outcome) bool { return host.Instance == instance })
	if i < 0 {
		return // it has been terminated, or has never reported
	}
	host := &d.Hosts[i]
	host.Status, host.Revision, host.Step, host.Rollback = status, d.Revision, step, ""
}

// compareOutcomes orders failures first. It is zero for hosts that are in the same state.
func compareOutcomes(a, b revision.Outcome) int {
	order := []revision.Status{revision.Failed, Updating, revision.Held, revision.Succeeded}
	byStatus := cmp.Or(slices.Index(order, a.Status)-slices.Index(order, b.Status), cmp.Compare(a.Revision, b.Revision))
	if a.Status != revision.Failed {
		return byStatus
	}
	return cmp.Or(byStatus, cmp.Compare(a.Step, b.Step), cmp.Compare(a.Rollback, b.Rollback))
}

// Alike iterates over the hosts in groups that have the same status and revision, and for failures the same step and
// rollback.
func (d *Deployment) Alike() iter.Seq[[]revision.Outcome] {
	return func(yield func([]revision.Outcome) bool) {
		for rest := d.Hosts; len(rest) > 0; {
			n := 1
			for n < len(rest) && compareOutcomes(rest[0], rest[n]) == 0 {
				n++
			}
			if !yield(rest[:n]) {
				return
			}
			rest = rest[n:]
		}
	}
}

// Summary gives the rollout's state in a line.
func (d *Deployment) Summary() string {
	done := fmt.Sprintf("%d of %d hosts have it", d.Done, len(d.Hosts))
	switch d.State {
	case Halted:
		return fmt.Sprintf("the rollout of %s is HALTED, since %s; %s", d.Revision, d.Halt, done)
	case InProgress:
		return fmt.Sprintf("the rollout of %s is in progress; %s, and %d updating", d.Revision, done, d.Updating)
	default:
		return fmt.Sprintf("the rollout of %s has finished; %s", d.Revision, done)
	}
}

// HasEnded reports whether no rollout is in progress. It is false for an empty survey, whose hosts have yet to report.
func (s Survey) HasEnded() bool {
	return len(s) > 0 && !slices.ContainsFunc(s, func(d *Deployment) bool { return d.State == InProgress })
}

// Healthy reports whether nothing is halted, no host has failed, and every record could be read.
func (s Survey) Healthy() bool {
	hasFailed := func(host revision.Outcome) bool { return host.Status == revision.Failed }
	return !slices.ContainsFunc(s, func(d *Deployment) bool {
		return d.State == Halted || len(d.Unreadable) > 0 || d.isUnknown() ||
			slices.ContainsFunc(d.Hosts, hasFailed)
	})
}
