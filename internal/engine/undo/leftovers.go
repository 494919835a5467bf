package undo

import (
	"errors"
	"slices"

	"example.com/cfn-bootstrap/internal/state/journal"
	"example.com/cfn-bootstrap/internal/sys/proc"
)

// What a rollback does about a program that a killed run has left running.
const (
	// killProgram is for a command, which could otherwise finish its work after its undo.
	killProgram = false
	// awaitProgram is for a package manager, whose database a kill could damage.
	awaitProgram = true
)

// track returns a copy of runner that records in the journal when each program starts and exits.
// The copy must run only one program at a time.
func track(j *journal.Journal, runner *proc.Runner, wait bool) *proc.Runner {
	tracked := *runner
	tracked.OnJob = func(job *proc.Job) {
		if job == nil {
			j.Note(journal.Record{Exited: true})
		} else {
			j.Note(journal.Record{Started: &journal.Job{Job: *job, Wait: wait}})
		}
	}
	return &tracked
}

// leftRunning returns the program that was running when the journal's run, or a rollback of it, was killed.
// It returns nil if there was none.
func leftRunning(j *journal.Journal) *journal.Job {
	for _, r := range slices.Backward(j.All()) {
		if r.Started != nil || r.Exited {
			return r.Started
		}
	}
	return nil
}

// StartedThisProcess reports whether this process is part of a command that a journal's run has left running.
// If so, it can't roll that run back: the rollback would kill the command, and this process with it.
func StartedThisProcess(j *journal.Journal) bool {
	job := leftRunning(j)
	return job != nil && job.IncludesSelf()
}

// endLeftovers kills, or waits for, the program that a killed run has left running.
// It reports whether the rollback can proceed.
func (r *rollback) endLeftovers() bool {
	job := leftRunning(r.Journal)
	if job == nil || job.AwaitEnd(0) {
		return true
	}
	description, ends := "end the command that the run left running", job.End
	if job.Wait {
		description = "wait for the package manager that the run left running"
		ends = func() bool { return job.AwaitEnd(packagesLimit) }
	}
	err := r.act(description, func() error {
		if !ends() {
			return errors.New("a program that the run started is still running")
		}
		return nil
	})
	r.fail("the whole run", err)
	return err == nil
}
