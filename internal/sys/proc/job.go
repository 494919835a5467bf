package proc

import (
	"os"
	"os/exec"
	"slices"
	"time"
)

// Job identifies a command that a [Runner] has started, so that a later process can find what is left of it.
// It is stored as JSON.
type Job struct {
	Leader Identity `json:"leader"`
	// Session distinguishes the command's process group from a later one with the same id, after the leader has exited.
	Session int `json:"session,omitempty"`
	// Output is the inode of the pipe that the command writes to. It is set instead of the leader's pid just before the
	// command starts, because the runner could be killed before it records the pid.
	Output uint64 `json:"output,omitempty"`
}

func startingJob(cmd *exec.Cmd) *Job {
	return &Job{Leader: Identity{BootID: BootID()}, Output: pipeID(cmd.Stderr)}
}

func startedJob(pid int) *Job {
	leader, _ := stat(pid) // it may have exited already, but has not been waited for
	return &Job{Leader: Identity{PID: pid, StartTime: leader.started, BootID: BootID()}, Session: leader.session}
}

// IncludesSelf reports whether this process is part of the job.
func (j Job) IncludesSelf() bool {
	return slices.ContainsFunc(j.processes(nil), func(p Info) bool { return p.PID == os.Getpid() })
}

// End asks the job's remaining processes to exit, kills them after a grace period, and reports whether all are gone.
func (j Job) End() bool {
	left := j.processes(nil)
	for _, force := range []bool{false, true} {
		for _, p := range left {
			endProcess(p.PID, force)
		}
		left = j.await(left, stopGracePeriod)
	}
	return len(left) == 0
}

// AwaitEnd waits up to limit for the job to end by itself, and reports whether it did.
func (j Job) AwaitEnd(limit time.Duration) bool { return len(j.await(j.processes(nil), limit)) == 0 }

// await waits up to limit for the job's processes to exit, and returns those that remain.
func (j Job) await(left []Info, limit time.Duration) []Info {
	for deadline := time.Now().Add(limit); len(left) > 0 && time.Now().Before(deadline); {
		time.Sleep(50 * time.Millisecond)
		left = j.processes(left)
	}
	return left
}

// processes returns the job's live processes: those in its process group, those in known, and the descendants of both,
// which may have groups of their own.
func (j Job) processes(known []Info) []Info {
	if j.Leader.BootID != BootID() {
		return nil
	}
	all := allProcesses()
	inGroup := j.groupIn(all)
	found := slices.DeleteFunc(slices.Clone(all), func(p Info) bool {
		isKnown := slices.ContainsFunc(known, func(k Info) bool { return k.PID == p.PID && k.started == p.started })
		return !isKnown && !inGroup(p)
	})
	for i := 0; i < len(found); i++ {
		for _, p := range all {
			if p.Parent == found[i].PID && p.started >= found[i].started && !slices.Contains(found, p) {
				found = append(found, p)
			}
		}
	}
	return found
}

// groupIn returns a function that reports whether a process from all is in the job's process group.
func (j Job) groupIn(all []Info) func(Info) bool {
	if j.Leader.PID == 0 {
		groups := map[int]bool{}
		for _, p := range all {
			groups[p.Group] = groups[p.Group] || j.Output != 0 && hasPipe(p.PID, j.Output)
		}
		return func(p Info) bool { return groups[p.Group] }
	}
	leader, leaderAlive := stat(j.Leader.PID)
	idReused := leaderAlive && leader.started != j.Leader.StartTime
	return func(p Info) bool {
		matches := p.PID == j.Leader.PID || p.Group == j.Leader.PID && p.session == j.Session
		return matches && !idReused && p.started >= j.Leader.StartTime
	}
}
