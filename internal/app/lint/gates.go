package lint

import (
	"slices"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/internal/format/template"
)

// gateIn returns the gate in a resource's Metadata, as it is written, or nil.
func gateIn(resource *document.Node) *document.Node {
	return resource.Get("Metadata").Get(settingsKey).Get("gate")
}

// checkGatedCall checks that the Metadata of a run with --gate has a gate, and records the signal to that gate.
func (l *linter) checkGatedCall(b boot, in *script, c *call, id string) {
	e := b.effectsOf(in.config)
	e.gated = append(e.gated, id)
	metadata := l.metadataOf(b, id).computed
	gate := metadata.Get(settingsKey).Get("gate")
	switch {
	case gate == nil && gateIn(b.Resource(id)) == nil && metadata.Get("Fn::Transform") == nil && l.isOwnStack(c):
		item, _ := c.item("gate")
		l.report(initconfig.Warning, "no-gate", in.place(c.args[item.First].Offset()),
			"--gate has nothing to signal, so the stack won't hear of a failed update; "+
				"give the Metadata of %s %s: {gate: !Ref HANDLE}", id, settingsKey)
		e.signalsAny = true
	case gate == nil:
	case handleIn(b.Scenario, gate.Text) != "":
		e.signals = append(e.signals, signal{to: handleIn(b.Scenario, gate.Text)})
	case isLiteral(gate.Text):
		e.signals = append(e.signals, signal{to: gate.Text})
	default:
		e.signalsAny = true
	}
}

// checkGate checks the gate in a resource's Metadata: that something waits there, and that something signals it.
func (l *linter) checkGate(s *template.Scenario, id string, all *census) {
	gate := s.Eval(gateIn(s.Resource(id)))
	if !gate.IsScalar() || l.template.MayHideResources() {
		return
	}
	noGate := func(format, name string) { l.report(initconfig.Warning, "no-gate", gate.Pos, format, name) }
	handle := handleIn(s, gate.Text)
	waiters := s.WaitersOn(handle)
	switch {
	case !l.mayUseGate(id, all):
		l.report(initconfig.Warning, "unused-gate", gate.Pos, "nothing here signals this gate; give cfn-init --gate")
	case handle != "" && len(waiters) == 0:
		noGate("no wait condition uses the handle %s, so the stack doesn't wait at this gate", handle)
	case handle != "" && !s.FromLoop(handle) && slices.ContainsFunc(waiters, s.FromLoop):
		noGate("each update's wait condition reuses the handle %s, and so passes at once on its old "+
			"signals; make the handle in the same Fn::ForEach", handle)
	case !isLiteral(gate.Text) || containsAny(gate.Text, ":"):
	case s.Resource(gate.Text) == nil:
		l.reportNoResource(initconfig.Warning, gate.Pos, "the gate is", gate.Text)
	case s.TypeOf(gate.Text) == template.HandleType:
		noGate("a handle can't be signalled by its logical id; write !Ref %s", gate.Text)
	case s.Resource(gate.Text).Get("CreationPolicy") == nil:
		noGate("%s has no CreationPolicy, so it takes no signal by its logical id", gate.Text)
	}
}

func (l *linter) mayUseGate(id string, all *census) bool {
	return all.gated[id] || all.mayRunUnseen || !all.hasUserData || l.setsGateVariable()
}
