package lint

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/internal/format/shell"
)

const (
	// trivial commands don't fail, so their status says nothing of the boot.
	trivial = "echo printf sleep logger date tee set trap export local declare readonly sync pwd whoami hostname"
	// inert ones can't run a helper or tell anyone of a failure.
	inert = trivial + " true : cat tail head ls cd touch mkdir rm cp mv ln chmod chown which command type [ test " +
		"grep sed journalctl shift exit return break continue"
	// The status of a probe is a verdict that the author has chosen.
	probes     = "[ test false wait curl wget nc grep pgrep pidof"
	probeWords = "health healthy healthcheck check verify validate test tests smoke ready active status"

	// maxTrials keeps a script with many runs of cfn-init quick to check.
	maxTrials = 8
)

func usualOutcome(c *shell.Command) shell.Outcome {
	if isAmong(c.Program(), trivial) {
		return shell.Success
	}
	return shell.Either
}

// sameAs recognises a command in another trace of its script.
func sameAs(a *shell.Command) func(*shell.Command) bool {
	return func(b *shell.Command) bool {
		return a.Offset == b.Offset && a.End == b.End && a.Program() == b.Program()
	}
}

// failures follows a script as if its work had failed, to see whether the stack would hear of that.
func (l *linter) failures(s *script) {
	isAwaited := func(c *call) bool { return c.Program() == "cfn-signal" && !c.unawaited }
	isFaulty := func(c *call) bool { return c.faulty }
	if s.trace.Partial || !slices.ContainsFunc(s.calls, isAwaited) || slices.ContainsFunc(s.calls, isFaulty) {
		return
	}
	work, isInit := l.workOf(s)
	for _, command := range work[:min(len(work), maxTrials)] {
		if l.trial(s, command, isInit) {
			return
		}
	}
}

// workOf returns the runs of cfn-init that don't signal for themselves. In a
// script without any, the work is the last command before the signal that can fail.
func (l *linter) workOf(s *script) (work []*shell.Command, isInit bool) {
	var last []*shell.Command
	signalled := false
	for _, command := range s.trace.Commands {
		c := l.parseCall(command)
		switch {
		case c != nil && c.applies():
			isInit = true
			if !c.signals() && !c.isOpen() && !c.Untaken {
				work = append(work, command)
			}
		case c != nil && c.signals():
			signalled = true
		case !signalled && !command.InTrap && command.Program() != "" && !isAmong(command.Program(), inert):
			last = []*shell.Command{command}
		}
	}
	if isInit {
		return work, true
	}
	return last, false
}

// after returns the trace of a script in which one command has the given outcome, and the commands that follow it.
func after(s *script, work *shell.Command, outcome shell.Outcome) (shell.Trace, []*shell.Command) {
	trace := shell.Follow(s.value, func(c *shell.Command) shell.Outcome {
		if sameAs(work)(c) {
			return outcome
		}
		return usualOutcome(c)
	})
	i := slices.IndexFunc(trace.Commands, sameAs(work))
	return trace, trace.Commands[i+1:]
}

// trial reports what becomes of one command's failure, and whether that was a finding.
func (l *linter) trial(s *script, work *shell.Command, isInit bool) bool {
	_, onSuccess := after(s, work, shell.Success)
	trace, onFailure := after(s, work, shell.Failure)
	var sent *call
	for _, command := range onFailure {
		c := l.parseCall(command)
		isUsual := !command.InTrap && slices.ContainsFunc(onSuccess, sameAs(command))
		switch {
		case c != nil && c.signals() && mayReportFailure(c):
			return false
		case c != nil && c.signals():
			sent = c
		case !isUsual && command.Program() != "" && !isAmong(command.Program(), inert):
			return false // it handles the failure, and may report it
		}
	}
	failing := fmt.Sprintf("the command on line %d", s.place(work.Offset).Line)
	if isInit {
		failing = fmt.Sprintf("cfn-init on line %d", s.place(work.Offset).Line)
	}
	if sent != nil {
		return l.lostStatus(s, sent, failing, isInit)
	}
	wouldSignal := slices.ContainsFunc(onSuccess, func(command *shell.Command) bool {
		c := l.parseCall(command)
		return c != nil && c.signals()
	})
	if trace.Exit == nil || !wouldSignal || !isInit && trace.Exit.Cause != "set -e" {
		return false
	}
	l.report(initconfig.Warning, "skipped-signal", s.place(trace.Exit.Offset),
		"if %s fails, %s ends %s before cfn-signal can say so, and the stack waits until it times out; "+
			"send the signal from a trap on EXIT, or use cfn-init --signal", failing, trace.Exit.Cause, s.from)
	return true
}

// mayReportFailure reports whether a signal that follows a failure can be FAILURE for a reason.
func mayReportFailure(c *call) bool {
	if c.applies() || c.has("wait-for") || slices.ContainsFunc(c.args, func(w shell.Word) bool {
		return w.Text == shell.Unknown && w.StatusOf() == nil && c.isOpen()
	}) {
		return true
	}
	if success, given := c.item("success"); given && success.Value != "true" {
		return true
	}
	code, given := c.item("exit-code")
	if !given || code.Value == "0" {
		return false
	}
	of := c.args[code.Last].StatusOf()
	return of == nil || isLiteral(code.Value) || isProbe(of)
}

// isProbe reports whether a command is one of the probes, or is named like one: /opt/health-check.sh, for one.
func isProbe(c *shell.Command) bool {
	if isAmong(c.Program(), probes) {
		return true
	}
	isNamedSo := func(arg shell.Word) bool {
		words := strings.FieldsFunc(strings.ToLower(arg.Text), func(r rune) bool { return !unicode.IsLetter(r) })
		return slices.ContainsFunc(words, func(word string) bool {
			return isAmong(word, probeWords)
		})
	}
	return !isAmong(c.Program(), inert+" cfn-init") && slices.ContainsFunc(c.Args, isNamedSo)
}

func (l *linter) lostStatus(s *script, signal *call, failing string, isInit bool) bool {
	var of *shell.Command
	offset := signal.Offset
	if code, given := signal.item("exit-code"); given {
		of = signal.args[code.Last].StatusOf()
		offset = signal.args[code.First].Offset()
	}
	// Without cfn-init, only a status that says nothing is surely a mistake.
	if !isInit && (of == nil || of.Program() != "" && !isAmong(of.Program(), inert)) {
		return false
	}
	cause := "it isn't given that status; pass -e $? right after it"
	switch {
	case of != nil && of.Guarded && isAmong(of.Program(), "true :"):
		offset = of.Offset
		cause = "|| " + of.Program() + " erases the status; write status=0; ... || status=$?, and pass -e $status"
	case of != nil:
		name := of.Program()
		if !isLiteral(name) {
			name = "the command"
		}
		cause = fmt.Sprintf("-e is the status of %s on line %d; save $? right after the work",
			name, s.place(of.Offset).Line)
	}
	l.report(initconfig.Warning, "lost-status", s.place(offset),
		"cfn-signal in %s sends SUCCESS even if %s fails: %s", s.from, failing, cause)
	return true
}
