package hup

import (
	"strings"
	"time"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/initconfig/pyvalue"
	"example.com/cfn-bootstrap/internal/app/metadata"
	"example.com/cfn-bootstrap/internal/aws/cfn"
	"example.com/cfn-bootstrap/internal/format/hupconf"
	"example.com/cfn-bootstrap/internal/state"
	"example.com/cfn-bootstrap/internal/text/awsname"
)

// comparison is what one poll found for one hook, from which the poll decides whether to run the action.
type comparison struct {
	hook hupconf.Hook
	// stored is the last value that the hook finished handling, and new is the resource's current value.
	stored, new *document.Node
	// unfinished is the hook's action that has yet to succeed, if there is one.
	unfinished *attempt
	// revisions is non-nil for a --watch hook. It then decides whether the action is due, and stored is not compared.
	revisions *revisions
	// nextPeriod is when a hook with a schedule is next due.
	nextPeriod time.Time
	// retries is true if the action may try a rejected revision again.
	retries bool
	waiting bool
	err     error
}

func keyOf(h hupconf.Hook) string { return h.Name + "|" + h.Path.Text }

func (p *Poller) compare(hook hupconf.Hook, r cfn.Resource) comparison {
	c := comparison{hook: hook, new: watched(hook, r), waiting: metadata.UpdateOf(r).InProgress()}
	known := p.settled.has(keyOf(hook))
	onlyUpdates := hook.Part == hupconf.Metadata && hook.Has(hupconf.Update) && !hook.Has(hupconf.Add)
	if hook.ConfigSets != nil {
		c.revisions, c.err = p.compareRevisions(hook, r)
		c.waiting = c.waiting || c.revisions.underWay
	} else if !known && onlyUpdates && pyvalue.Truthy(c.new) {
		c.waiting = p.chooseStartingPoint(c, r)
	}
	c.stored = p.settled.get(keyOf(hook))
	c.unfinished = p.attempts.get(keyOf(hook), c.stored)
	return c
}

// chooseStartingPoint stores the baseline that a new hook compares with: what cfn-init last applied, or else what a
// poll saw while the resource was in progress. The first value seen after that won't do, because it may already be an
// update. tooEarly is true, and no baseline is stored, while the resource is in progress or cfn-init is running.
func (p *Poller) chooseStartingPoint(c comparison, r cfn.Resource) (tooEarly bool) {
	key := keyOf(c.hook)
	origin := state.Origin{Stack: awsname.StackName(p.config.API.Stack), StackID: r.StackID, Resource: c.hook.Resource}
	history, err := state.OpenReadOnly(p.vars).History(origin)
	if err != nil {
		p.log.Warnf("hook [%s] can't tell what cfn-init last applied: %v", c.hook.Name, err)
	}
	start := p.seen.get(key)
	if c.waiting || history.Running {
		if !p.seen.has(key) {
			p.seen.put(key, c.new)
		}
		return true
	}
	attempted := pyvalue.Lookup(history.Attempted, c.hook.Below)
	if history.Applied != nil {
		start = pyvalue.Lookup(history.Applied, c.hook.Below)
	} else if history.Attempted != nil {
		start = attempted
	}
	if pyvalue.Truthy(start) {
		if history.Attempted != nil && (!sameValue(start, attempted) || watchesInit(c.hook)) {
			p.attempts.put(key, &attempt{From: encode(start), Attempted: encode(attempted)})
		}
		p.settled.put(key, start)
	}
	p.seen.drop(key)
	return false
}

// watchesInit reports whether a hook watches the Metadata that cfn-init applies. Such a hook runs to finish the work of
// an interrupted cfn-init.
func watchesInit(hook hupconf.Hook) bool {
	return hook.Below == "" || strings.HasPrefix(hook.Below, initconfig.InitKey)
}

// watched returns the value that a hook watches.
func watched(hook hupconf.Hook, r cfn.Resource) *document.Node {
	switch {
	case hook.Part == hupconf.Metadata:
		return pyvalue.Lookup(r.Metadata, hook.Below)
	case r.Status == "DELETE_COMPLETE":
		return nil
	case hook.Part == hupconf.PhysicalID:
		return text(r.PhysicalID)
	}
	return timeValue(r.LastUpdated)
}

// reverted reports whether the value is back at the stored one, after an attempt at another.
func (c comparison) reverted() bool {
	return c.revisions == nil && c.unfinished != nil && sameValue(c.stored, c.new)
}

// target returns the value that identifies the change which the action is run for.
func (c comparison) target() *document.Node {
	if c.revisions != nil {
		return c.revisions.target()
	}
	return c.new
}

// isHalfChanged reports whether a failed or interrupted action or run may have left the host at no known value.
func (c comparison) isHalfChanged() bool {
	return c.unfinished != nil || c.revisions != nil && c.revisions.record.Attempted != ""
}

// repeats reports whether the action's last run was for the new value too, and did not succeed.
func (c comparison) repeats() bool {
	switch {
	case c.unfinished == nil || c.unfinished.Streak.Returning != c.reverted():
		return false
	case c.reverted():
		return true
	}
	return sameValue(decode(c.unfinished.Attempted), c.target())
}

// old returns the value before the change. After a revert, that is the value which was attempted.
func (c comparison) old() *document.Node {
	if c.reverted() {
		return decode(c.unfinished.Attempted)
	}
	return c.stored
}

// trigger returns the kind of change, such as post.update, or "" if there is no change.
func (c comparison) trigger() string {
	had := pyvalue.Truthy(c.old())
	has := pyvalue.Truthy(c.new)
	switch {
	case c.revisions != nil && c.revisions.mustAnswerGate: // even without an Init block, which the run then refuses
		return hupconf.Update
	case c.revisions != nil && has && (c.revisions.mustReport || !c.revisions.record.IsAt(c.revisions.wanted)):
		return hupconf.Update
	case c.revisions != nil:
		return ""
	case has && c.reverted() && c.hook.Has(hupconf.Update):
		return hupconf.Update
	case !had && has:
		return hupconf.Add
	case had && !has:
		return hupconf.Remove
	case had && !pyvalue.Equal(c.old(), c.new):
		return hupconf.Update
	}
	return ""
}
