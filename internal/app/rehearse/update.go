//go:build unix

package rehearse

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/cfn-bootstrap/internal/app/rehearse/event"
	"example.com/cfn-bootstrap/internal/app/rehearse/stack"
	"example.com/cfn-bootstrap/internal/fakeaws"
)

// update follows the stack's update, and its rollback if a wait fails it.
func (r *Rehearsal) update(ctx context.Context, result *Result) error {
	if id := r.changedWaitCondition(); id != "" {
		summary := "CloudFormation can't update the wait condition " + id +
			", so a changed one is no gate; give it a new logical id, and a new handle"
		result.Update = &Outcome{Verdict: Failure, Summary: summary, Signals: []fakeaws.Signal{}}
		return nil
	}
	// cfn-hup first sees the stack as complete, as it would have long before an update.
	if _, err := r.observe(ctx, r.stageOf(r.created, "CREATE_COMPLETE", nil), nil); err != nil {
		return err
	}
	r.Show("updating the stack")
	waits, warnings := r.newWaits()
	stage := r.stageOf(r.updated, "UPDATE_COMPLETE", waits)
	stage.Updated = r.updateTimes()
	seen, err := r.observe(ctx, stage, waits)
	if err != nil {
		return err
	}
	seen.warnings = append(warnings, seen.warnings...)
	if r.updated.UserData != r.created.UserData {
		seen.warn("the UserData differs too, and is not run again: " +
			"a real update would restart or replace the instance; rehearse the new template by itself for that")
	}
	result.Update = new(seen.judgeUpdate(len(stage.Updated) > 0))
	r.findUnapplied(result.Update, seen.runs)
	isRolledBack := len(seen.openWaits()) > 0 && result.Update.Verdict != Unknown && r.down != nil
	result.Update.applyCheckFaults(r.updateFaults, seen)
	if !isRolledBack {
		return nil
	}
	r.Show("the stack rolls back")
	stage = r.stageOf(r.created, "UPDATE_COMPLETE", nil)
	stage.Updated = r.updateTimes()
	back, err := r.observe(ctx, stage, nil)
	if err == nil {
		result.Rollback = new(back.judgeRollback(seen))
	}
	return err
}

// findUnapplied looks for configs that the update changes, but that are in none of the configSets that ran. If that is
// true of all the changed configs, the verdict becomes NOT_APPLIED. Otherwise it adds a warning.
func (r *Rehearsal) findUnapplied(outcome *Outcome, runs []event.Run) {
	if !outcome.Verdict.OK() || len(runs) == 0 {
		return
	}
	var sets []string
	for _, run := range runs {
		if run.Resource != runs[0].Resource {
			return
		}
		sets = append(sets, run.ConfigSets...)
	}
	changed, leftOut := r.updated.ChangedConfigs(r.created, runs[0].Resource, sets)
	text := "the update changes " + strings.Join(leftOut, ", ") + ", which no configSet that ran has"
	switch len(leftOut) {
	case 0:
	case len(changed):
		outcome.Verdict, outcome.Summary = NotApplied, text
	default:
		outcome.Warnings = append(outcome.Warnings, text)
	}
}

// changedWaitCondition returns a wait condition whose Properties the update changes, or "".
func (r *Rehearsal) changedWaitCondition() string {
	for _, id := range slices.Sorted(maps.Keys(r.updated.WaitConditions)) {
		if before, existed := r.created.WaitConditions[id]; existed && before != r.updated.WaitConditions[id] {
			return id
		}
	}
	return ""
}

// newWaits returns the waits of the update. A resource waits only if the update creates it, and only through a new
// handle. The warnings explain why other wait conditions won't wait.
func (r *Rehearsal) newWaits() (waits []stack.Wait, warnings []string) {
	for _, w := range r.updated.Waits {
		_, existed := r.created.Resources[w.Resource]
		_, isOld := r.created.WaitConditions[w.Resource]
		sharesHandle := func(old stack.Wait) bool { return w.Handle != "" && old.Handle == w.Handle }
		switch {
		case isOld:
			warnings = append(warnings, w.Resource+" is no gate for this update, as it waits only when it is created")
		case existed:
		case slices.ContainsFunc(r.created.Waits, sharesHandle):
			warnings = append(warnings, fmt.Sprintf("%s is no gate: it reuses the handle %s, "+
				"whose old signals let it pass at once", w.Resource, w.Handle))
		default:
			waits = append(waits, w)
		}
	}
	return waits, warnings
}
