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

// comparison is one hook's part in a poll.
type comparison struct {
	hook hupconf.Hook
	// stored is the value that the hook last settled at, and new is the resource's.
	stored, new *document.Node
	// unfinished is the hook's action that has yet to succeed, if there is one.
	unfinished *attempt
	// revisions is set for a hook of --watch. It then decides whether the action is due, and stored has no say.
	revisions *revisions
	// nextPeriod is when a hook with a schedule is next due.
	nextPeriod time.Time
	// retries tells that the action is to try a rejected revision again.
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

// chooseStartingPoint stores the value that a new hook is to compare with, unless it is too early to say.
// The first settled value won't do, since it may be an update already.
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

// watchesInit reports whether a hook is about what cfn-init applies, and so is the one to finish its work.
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

// target is what tells one change that the action is run for from another.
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

// repeats reports whether the new value is the one that the action was last run for, in vain.
func (c comparison) repeats() bool {
	switch {
	case c.unfinished == nil || c.unfinished.Streak.Returning != c.reverted():
		return false
	case c.reverted():
		return true
	}
	return sameValue(decode(c.unfinished.Attempted), c.target())
}

// old is the value that the change is from.
func (c comparison) old() *document.Node {
	if c.reverted() {
		return decode(c.unfinished.Attempted)
	}
	return c.stored
}

// trigger names the change, or returns nothing if there is none.
func (c comparison) trigger() string {
	had := pyvalue.Truthy(c.old())
	has := pyvalue.Truthy(c.new)
	switch {
	case c.revisions != nil && c.revisions.owesGate: // even without an Init block, which the run then refuses
		return hupconf.Update
	case c.revisions != nil && has && (c.revisions.owes || !c.revisions.record.IsAt(c.revisions.wanted)):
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
