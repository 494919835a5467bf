package lint

// census summarises what all the resources with UserData or an Init block do.
type census struct {
	byID map[string]*resource
	// signalled holds the resources and handles that something signals. gated holds the resources whose Metadata is
	// applied with --gate.
	signalled, gated map[string]bool
	// senders maps a receiver to the resources whose UserData leads to a signal for it. openSenders are the resources
	// whose UserData leads to a signal with an unknown receiver.
	senders     map[string][]*resource
	openSenders []*resource
	// Each of these is true if it holds for at least one resource.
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
	r.reached = reachableEffects(r, c.byID)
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
