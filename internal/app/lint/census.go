package lint

// census is what the resources with UserData or an Init block do, taken together.
type census struct {
	byID map[string]*resource
	// signalled holds the resources and handles that something signals, and gated those that are run with --gate.
	signalled, gated map[string]bool
	// senders holds, by receiver, the resources whose UserData leads to a signal.
	// That of openSenders leads to one whose receiver is not in sight.
	senders     map[string][]*resource
	openSenders []*resource
	// Each of these tells that there is such a resource.
	hasUserData, boots, maySignalUnseen, mayRunUnseen bool
}

func newCensus(resources map[string]*resource) *census {
	c := &census{
		byID: resources, signalled: map[string]bool{}, gated: map[string]bool{}, senders: map[string][]*resource{},
	}
	for _, r := range resources {
		c.addEffects(r.allEffects())
		c.boots = c.boots || r.boots()
		if r.hasUserData {
			c.hasUserData = true
			c.addSender(r)
		}
	}
	return c
}

func (c *census) addEffects(e *effects) {
	for _, sent := range e.signals {
		c.signalled[sent.to] = true
	}
	for _, id := range e.gated {
		c.gated[id] = true
	}
	c.maySignalUnseen = c.maySignalUnseen || e.maySignalUnseen()
	c.mayRunUnseen = c.mayRunUnseen || e.runsAny || e.runsUnseenCode() && len(e.runs) == 0
}

func (c *census) addSender(r *resource) {
	r.reached = reach(r, c.byID)
	if r.reached.signalsAny {
		c.openSenders = append(c.openSenders, r)
		return
	}
	receivers := map[string]bool{}
	for _, sent := range r.reached.signals {
		receivers[sent.to] = true
	}
	for id := range receivers {
		c.senders[id] = append(c.senders[id], r)
	}
}
