package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"example.com/cfn-bootstrap/internal/app/session"
	"example.com/cfn-bootstrap/internal/state"
	"example.com/cfn-bootstrap/internal/state/journal"
	"example.com/cfn-bootstrap/internal/state/turn"
	"example.com/cfn-bootstrap/internal/sys/platform"
	"example.com/cfn-bootstrap/internal/sys/proc"
)

// ErrNothingToResume means that no interrupted run is waiting to be resumed.
var ErrNothingToResume = errors.New("there is nothing to resume")

// Interrupted is a resumable run that has not ended, usually because of a reboot.
type Interrupted struct {
	// Args is its command line, without the program's name.
	Args []string
	// Name is the name of its journal, which is unique to the run.
	Name    string
	parent  string
	journal *journal.Journal
	turn    *turn.Turn
}

// Resume claims the next interrupted run, and restores that run's environment, working directory and umask in this
// process. The caller parses the run's Args, and passes the run to [Apply] as [Options.Resume].
//
// Runs whose Name is in done are skipped. If no run is left, Resume returns [ErrNothingToResume].
func Resume(ctx context.Context, s *session.Session, done []string) (*Interrupted, error) {
	dir, _ := state.Open(s.Paths) // the run itself warns if the state can't be written
	h := newHost(s, dir)
	defer h.state.Close()
	// Take the turn before opening the journal, so that a new run that has the turn can finish the earlier run first.
	next, err := h.awaitTurnToResume(ctx, done)
	if errors.Is(err, ErrNothingToResume) {
		h.disableResume()
		return nil, cmp.Or(h.state.CheckAWSResume(), err)
	}
	return next, err
}

// waitingToResume returns the journals of the resumable runs that no process has open, oldest first.
func (h *host) waitingToResume(done []string) []journal.Entry {
	var waiting []journal.Entry
	for _, entry := range slices.Backward(h.state.Journals().List()) {
		if !entry.Resumable || slices.Contains(done, entry.Name()) {
			continue
		}
		if _, held := entry.Holder(); !held {
			waiting = append(waiting, entry)
		}
	}
	return waiting
}

func (h *host) awaitTurnToResume(ctx context.Context, done []string) (*Interrupted, error) {
	checkWaiting := func() error {
		if len(h.waitingToResume(done)) == 0 {
			return ErrNothingToResume
		}
		return nil
	}
	if err := checkWaiting(); err != nil {
		return nil, err
	}
	alone := slices.ContainsFunc(h.waitingToResume(done), func(entry journal.Entry) bool {
		header := entry.Header()
		return header.Rollback || header.Prune
	})
	if err := h.takeTurn(ctx, alone, checkWaiting); err != nil {
		return nil, err
	}
	next, err := h.openNext(h.waitingToResume(done))
	if err != nil {
		h.turn.Close()
		return nil, err
	}
	next.turn = h.turn
	return next, nil
}

func (h *host) openNext(waiting []journal.Entry) (*Interrupted, error) {
	var next *Interrupted
	var invocation journal.Invocation
	// Pick the oldest run, unless one of its commands started a nested run. The nested run must be resumed first.
	for _, entry := range waiting {
		candidate, started, err := openInterrupted(entry)
		switch {
		case errors.Is(err, journal.ErrInUse), err != nil && next != nil:
		case err != nil:
			return nil, fmt.Errorf("cannot resume: %w", err)
		case next != nil && candidate.parent != next.Name:
			candidate.journal.Close()
		default:
			if next != nil {
				next.journal.Close()
			}
			next = candidate
			invocation = started
		}
	}
	if next == nil {
		return nil, ErrNothingToResume
	}
	h.adopt(invocation)
	return next, nil
}

func openInterrupted(entry journal.Entry) (*Interrupted, journal.Invocation, error) {
	j, err := entry.Open()
	if err != nil {
		return nil, journal.Invocation{}, err
	}
	invocation, err := j.Invocation().Load()
	if err != nil {
		j.Close()
		return nil, invocation, err
	}
	run := &Interrupted{Args: invocation.Args, Name: entry.Name(), parent: invocation.Parent, journal: j}
	return run, invocation, nil
}

func (h *host) adopt(invocation journal.Invocation) {
	env := platform.ResumedEnvironment(invocation.Env)
	os.Clearenv()
	for _, variable := range env {
		name, value, _ := strings.Cut(variable, "=")
		_ = os.Setenv(name, value) // this fails only for cmd.exe's own variables, whose names start with "="
	}
	proc.SetUmask(int(invocation.Umask))
	if err := os.Chdir(invocation.Dir); err != nil {
		h.Log.Warnf("resuming in another directory: %v", err)
	}
}

// findParent returns the name of the journal of the innermost resumable run that this process descends from.
func (h *host) findParent() string {
	for _, entry := range h.state.Journals().List() {
		if !entry.Resumable {
			continue
		}
		if pid, held := entry.Holder(); held && proc.DescendsFrom(pid) {
			return entry.Name()
		}
	}
	return ""
}

// failParent records this resumed run's failure in the journal of the run that started it. Without the reboot, the
// parent would have learned of the failure from the exit status.
func (r *run) failParent(cause string) error {
	for _, entry := range r.state.Journals().List() {
		if entry.Name() != r.Resume.parent || entry.Ended {
			continue
		}
		parent, err := entry.Open()
		if err != nil {
			return err
		}
		defer parent.Close()
		return parent.Append(journal.Record{Failure: "the cfn-init that a command had started failed: " + cause})
	}
	return nil
}
