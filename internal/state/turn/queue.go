package turn

import (
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/cfn-bootstrap/internal/sys/lock"
	"example.com/cfn-bootstrap/internal/sys/proc"
	"example.com/cfn-bootstrap/internal/sys/sharedfile"
)

// aloneSuffix ends the name, PID-RANDOM, of the file of a run that must run alone.
// The flag is part of the name because an empty file can be created even on a full disk.
const aloneSuffix = ".alone"

// Each line of a run's file is a note: one of these words, then a quoted value.
const (
	noteYielded = "yielded"
	noteWorking = "working"
	noteGroup   = "group"
	noteService = "service"
)

// Queue is the directory with a file for each run that has a turn.
type Queue string

// Run is another run that has a turn.
type Run struct {
	PID   int
	Alone bool
	// Services lists the services that the run has waited for so far.
	Services []string

	name    string
	yielded bool
	groups  []int
}

func (r Run) String() string {
	process, _ := proc.Inspect(r.PID)
	return process.String()
}

// IsAncestor reports whether one of the run's commands started this process.
func (r Run) IsAncestor() bool {
	return slices.ContainsFunc(proc.Lineage(), func(p proc.Info) bool {
		return p.PID == r.PID || slices.Contains(r.groups, p.Group)
	})
}

// Runs returns the runs that have a turn, including those that have yielded it.
func (q Queue) Runs() []Run { return q.others(nil) }

// others returns every run but the one with the given file.
func (q Queue) others(own *os.File) []Run {
	unlock := q.lock()
	defer unlock()
	return q.list(own)
}

// LockPath returns the file that a process must be able to write in order to join the queue.
func (q Queue) LockPath() string { return filepath.Join(string(q), "lock") }

// lock keeps other processes from listing or joining the queue. Hold it only briefly.
// If the state can't be written, lock does nothing, which is safe because no run can join the queue either.
func (q Queue) lock() (unlock func()) {
	f, err := sharedfile.Open(q.LockPath(), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return func() {}
	}
	for lock.Flock(f) {
		time.Sleep(time.Millisecond)
	}
	return func() {
		lock.Funlock(f)
		_ = f.Close()
	}
}

// register creates and locks this process's file. The caller must hold the queue's lock.
func (q Queue) register(alone bool) (*os.File, error) {
	name := fmt.Sprintf("%d-%s", os.Getpid(), rand.Text()[:8])
	if alone {
		name += aloneSuffix
	}
	f, err := sharedfile.Open(filepath.Join(string(q), name), os.O_WRONLY|os.O_APPEND|os.O_CREATE|os.O_EXCL, 0o600)
	if err == nil {
		lock.Flock(f) // nobody else has seen the file yet
	}
	return f, err
}

// list returns every live run but own, and removes the files of runs that were killed.
// The caller must hold the queue's lock.
func (q Queue) list(own *os.File) []Run {
	entries, _ := os.ReadDir(string(q)) // without the directory, there are no runs
	var runs []Run
	for _, entry := range entries {
		path := filepath.Join(string(q), entry.Name())
		digits, _, _ := strings.Cut(entry.Name(), "-")
		pid, err := strconv.Atoi(digits)
		if err != nil || own != nil && own.Name() == path {
			continue
		}
		if notes, alive := readIfLocked(path); alive {
			runs = append(runs, parseRun(entry.Name(), pid, notes))
		} else {
			_ = os.Remove(path)
		}
	}
	return runs
}

func readIfLocked(path string) (text string, locked bool) {
	f, err := sharedfile.Open(path, os.O_RDONLY, 0)
	if err != nil {
		return "", false
	}
	defer f.Close()
	if !lock.Flock(f) {
		lock.Funlock(f)
		return "", false
	}
	data, _ := io.ReadAll(f) // a run without notes is still a run
	return string(data), true
}

func parseRun(name string, pid int, notes string) Run {
	run := Run{PID: pid, Alone: strings.HasSuffix(name, aloneSuffix), name: name}
	for line := range strings.Lines(notes) {
		var kind, value string
		if _, err := fmt.Sscanf(line, "%s %q", &kind, &value); err != nil {
			continue // it is still being written
		}
		switch kind {
		case noteYielded, noteWorking:
			run.yielded = kind == noteYielded
		case noteGroup:
			if pgid, err := strconv.Atoi(value); err == nil {
				run.groups = append(run.groups, pgid)
			}
		case noteService:
			run.Services = append(run.Services, value)
		}
	}
	return run
}
