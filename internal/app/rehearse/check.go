//go:build unix

package rehearse

import (
	"errors"
	"slices"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/internal/app/lint"
	"example.com/cfn-bootstrap/internal/app/rehearse/event"
	"example.com/cfn-bootstrap/internal/app/rehearse/stack"
)

const cutByReboot = "cut-by-reboot"

// check has cfn-init --check's rules look at a stack's templates. It shows what is new among their
// findings, and returns the faults: the errors, and what is one if the host reboots.
// For an error that keeps AWS from launching anything, it fails.
func (r *Rehearsal) check(s *stack.Stack) (faults []initconfig.Diagnostic, refusal error) {
	refused := []string{"no-base64", "userdata-size", "bad-function", "bad-duration", "bad-dependency"}
	for _, t := range s.Templates {
		for _, d := range lint.Template(t.Template, t.Data, r.Check) {
			isError := d.Severity == initconfig.Error
			if isError && slices.Contains(refused, d.Code) {
				refusal = errors.Join(refusal, errors.New(d.Text()))
				continue
			}
			// The host has our helpers, so it would hide even a use of them that the check can only warn of.
			if isError || d.Code == cutByReboot || d.Code == "missing-helpers" {
				faults = append(faults, d)
			}
			if !slices.Contains(r.findings, d.String()) {
				r.findings = append(r.findings, d.String())
				r.Show("check: " + d.String())
			}
		}
	}
	return faults, refusal
}

// overrule fails an outcome that the check's errors belie. The host has our helpers and
// stands for one instance, so it can't show all that the check can. A failure that it does show stands.
func (o *Outcome) overrule(faults []initconfig.Diagnostic, seen *observation) {
	faults = slices.DeleteFunc(slices.Clone(faults), func(d initconfig.Diagnostic) bool {
		return d.Code == cutByReboot && !seen.rebooted
	})
	if len(faults) == 0 || !o.Verdict.OK() && o.Verdict != Unknown {
		return
	}
	o.Verdict, o.Summary = Failure, "the check has found an error that would fail the stack"
	if len(seen.waits) == 0 || faults[0].Code == cutByReboot {
		o.Verdict, o.Summary = Broken, "the check has found an error of which the stack would not hear"
	}
	o.Lacking = nil
	o.Failure = &event.Failure{Step: "the check's " + faults[0].Code, Error: faults[0].Text()}
}
