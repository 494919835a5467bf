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
	// trivial lists the commands that don't fail in practice, so their status says nothing about the boot.
	trivial = "echo printf sleep logger date tee set trap export local declare readonly sync pwd whoami hostname"
	// inert lists the commands that can neither run a helper nor report a failure.
	inert = trivial + " true : cat tail head ls cd touch mkdir rm cp mv ln chmod chown which command type [ test " +
		"grep sed journalctl shift exit return break continue"
	// healthChecks lists the commands whose status an author may signal on purpose. healthCheckWords are the words that
	// mark any other command as such a check.
	healthChecks     = "[ test false wait curl wget nc grep pgrep pidof"
	healthCheckWords = "health healthy healthcheck check verify validate test tests smoke ready active status"

	// maxTrials limits the failures that are simulated in one script, so that a script with many runs of cfn-init is
	// still quick to check.
	maxTrials = 8
)

func usualOutcome(c *shell.Command) shell.Outcome {
	if isAmong(c.Program(), trivial) {
		return shell.Success
	}
	return shell.Either
}

// sameAs returns a function that recognises the command a in another trace of the same script.
func sameAs(a *shell.Command) func(*shell.Command) bool {
	return func(b *shell.Command) bool {
		return a.Offset == b.Offset && a.End == b.End && a.Program() == b.Program()
	}
}

// checkFailures follows a script as if its work had failed, to see whether the failure would be signalled to the stack.
func (l *linter) checkFailures(s *script) {
	isAwaited := func(c *call) bool { return c.Program() == "cfn-signal" && !c.unawaited }
	isFaulty := func(c *call) bool { return c.faulty }
	if s.trace.Partial || !slices.ContainsFunc(s.calls, isAwaited) || slices.ContainsFunc(s.calls, isFaulty) {
		return
	}
	work, isInit := l.workOf(s)
	for _, command := range work[:min(len(work), maxTrials)] {
		if l.simulateFailure(s, command, isInit) {
			return
		}
	}
}

// workOf returns the commands whose failure should be signalled: the runs of cfn-init that don't send their own signal.
// If the script has no cfn-init, isInit is false, and the work is the last command before the signal that can fail.
func (l *linter) workOf(s *script) (work []*shell.Command, isInit bool) {
	var last []*shell.Command
	signalled := false
	for _, command := range s.trace.Commands {
		c := l.parseCall(command)
		switch {
		case c != nil && c.applies():
			isInit = true
			if !c.signals() && !c.mayHaveMoreFlags() && !c.Untaken {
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

// traceWithOutcome traces a script in which work has the given outcome. It also returns the commands after work.
func traceWithOutcome(s *script, work *shell.Command, outcome shell.Outcome) (shell.Trace, []*shell.Command) {
	trace := shell.Follow(s.value, func(c *shell.Command) shell.Outcome {
		if sameAs(work)(c) {
			return outcome
		}
		return usualOutcome(c)
	})
	i := slices.IndexFunc(trace.Commands, sameAs(work))
	return trace, trace.Commands[i+1:]
}

// simulateFailure traces a script in which work fails, and adds a finding if no FAILURE signal would follow. It returns
// true if it added one.
func (l *linter) simulateFailure(s *script, work *shell.Command, isInit bool) bool {
	_, onSuccess := traceWithOutcome(s, work, shell.Success)
	trace, onFailure := traceWithOutcome(s, work, shell.Failure)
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
			return false // this command runs only after a failure, and may report it
		}
	}
	failing := fmt.Sprintf("the command on line %d", s.place(work.Offset).Line)
	if isInit {
		failing = fmt.Sprintf("cfn-init on line %d", s.place(work.Offset).Line)
	}
	if sent != nil {
		return l.reportLostStatus(s, sent, failing, isInit)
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

// mayReportFailure reports whether a call that follows a failure may send FAILURE by design. It is false if the call
// always sends SUCCESS, or passes on the status of an unrelated command.
func mayReportFailure(c *call) bool {
	if c.applies() || c.has("wait-for") || slices.ContainsFunc(c.args, func(w shell.Word) bool {
		return w.Text == shell.Unknown && w.StatusOf() == nil && c.mayHaveMoreFlags()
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
	return of == nil || isLiteral(code.Value) || isHealthCheck(of)
}

// isHealthCheck reports whether a command is in healthChecks, or is named like a check, such as /opt/health-check.sh.
func isHealthCheck(c *shell.Command) bool {
	if isAmong(c.Program(), healthChecks) {
		return true
	}
	isNamedSo := func(arg shell.Word) bool {
		words := strings.FieldsFunc(strings.ToLower(arg.Text), func(r rune) bool { return !unicode.IsLetter(r) })
		return slices.ContainsFunc(words, func(word string) bool {
			return isAmong(word, healthCheckWords)
		})
	}
	return !isAmong(c.Program(), inert+" cfn-init") && slices.ContainsFunc(c.Args, isNamedSo)
}

// reportLostStatus reports a signal that would be SUCCESS after a failure. It returns true if it added a finding.
func (l *linter) reportLostStatus(s *script, signal *call, failing string, isInit bool) bool {
	var of *shell.Command
	offset := signal.Offset
	if code, given := signal.item("exit-code"); given {
		of = signal.args[code.Last].StatusOf()
		offset = signal.args[code.First].Offset()
	}
	// Without cfn-init, the work is a guess. Only the status of an inert command or an assignment is surely a mistake.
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
