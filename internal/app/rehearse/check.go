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

// check runs the rules of cfn-init --check on a stack's templates, and shows the findings that it hasn't shown before.
// faults are the findings that can fail the rehearsal: errors, missing-helpers, and cut-by-reboot, which counts only if
// the host does reboot. refusal is not nil if there is an error with which AWS would launch nothing.
func (r *Rehearsal) check(s *stack.Stack) (faults []initconfig.Diagnostic, refusal error) {
	refused := []string{"no-base64", "userdata-size", "bad-function", "bad-duration", "bad-dependency"}
	for _, t := range s.Templates {
		for _, d := range lint.Template(t.Template, t.Data, r.Check) {
			isError := d.Severity == initconfig.Error
			if isError && slices.Contains(refused, d.Code) {
				refusal = errors.Join(refusal, errors.New(d.Text()))
				continue
			}
			// The host always has our helpers, so the boot would never reveal missing-helpers. Even a warning counts.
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

// applyCheckFaults turns a passing or UNKNOWN outcome into a failure if the check has found faults. The host has our
// helpers and is only one instance, so it can't show everything that the check can. An outcome that has already failed
// is left as it is.
func (o *Outcome) applyCheckFaults(faults []initconfig.Diagnostic, seen *observation) {
	faults = slices.DeleteFunc(slices.Clone(faults), func(d initconfig.Diagnostic) bool {
		return d.Code == cutByReboot && !seen.rebooted
	})
	if len(faults) == 0 || !o.Verdict.OK() && o.Verdict != Unknown {
		return
	}
	o.Verdict, o.Summary = Failure, "the check has found an error that would fail the stack"
	if len(seen.waits) == 0 || faults[0].Code == cutByReboot {
		o.Verdict, o.Summary = Broken, "the check has found an error that the stack would not notice"
	}
	o.Lacking = nil
	o.Failure = &event.Failure{Step: "the check's " + faults[0].Code, Error: faults[0].Text()}
}
