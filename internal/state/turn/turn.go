// Package turn keeps cfn-init runs on one host from interfering with each other.
//
// A run's turn is its permission to work on the host. It is unrelated to a host's turn in a rollout. A run that has a
// turn holds a lock on a file of its own, which the kernel releases if the run is killed. A run can yield its turn
// while it only waits, as for a health check. Other runs read the file to decide whether to wait:
//
//   - An ordinary run waits for every run that has not yielded, but for at most [Patience] in total.
//   - A run that may roll back or prune runs alone. It waits for all others, and they wait for it, without a limit.
//   - A guest is a run that does part of another run's work, as when a command starts cfn-init. It never waits, since
//     the other run is waiting for the guest.
package turn

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/sirupsen/logrus"

	"example.com/cfn-bootstrap/internal/retry"
)

// Patience is the total time that a run waits for other runs, when neither must run alone.
// It is limited because those runs may be waiting for this one in a way that can't be detected.
const Patience = 60 * time.Second

const pollInterval = 100 * time.Millisecond

// Request describes the run that wants a turn.
type Request struct {
	// Alone must be true for a run that may roll back or prune.
	Alone bool
	// IsGuestOf reports whether this run does part of other's work.
	// It is called repeatedly, for each other run, during the wait. An error ends the wait.
	IsGuestOf func(other Run) (bool, error)
	Log       logrus.FieldLogger
}

// Turn is one run's permission to work on the host. NoteProcessGroup and NoteService may be called from any goroutine.
type Turn struct {
	Request
	queue Queue
	// file is nil if the state can't be written. The run then waits for others, but they don't see it.
	file *os.File

	guest, yielded bool
	patience       time.Duration
}

// Take waits until the run may start, and returns its turn, which the caller must close.
// It returns an error only if ctx ends or IsGuestOf fails.
func (q Queue) Take(ctx context.Context, request Request) (*Turn, error) {
	t := &Turn{Request: request, queue: q, patience: Patience}
	err := t.wait(ctx, waiting{
		waitsWithoutLimit: func(other Run) bool { return other.Alone || t.Alone },
		isGuestOf:         t.IsGuestOf,
		admit:             t.register,
	})
	if err != nil {
		return nil, err
	}
	return t, nil
}

func (t *Turn) register() {
	var err error
	if t.file, err = t.queue.register(t.Alone); err != nil {
		t.Log.Warnf("other runs will not wait for this one: %v", err)
	}
}

// IsGuest reports whether the run does part of another's work.
func (t *Turn) IsGuest() bool { return t.guest }

// Yield lets other runs go ahead until [Turn.Reclaim] is called. If this run must run alone, they still wait.
func (t *Turn) Yield() {
	if !t.yielded {
		t.yielded = true
		t.note(noteYielded, "")
	}
}

// Reclaim waits for the runs that have gone ahead since [Turn.Yield]. It fails only if ctx ends.
func (t *Turn) Reclaim(ctx context.Context) error {
	if !t.yielded {
		return nil
	}
	return t.wait(ctx, waiting{
		waitsWithoutLimit: func(other Run) bool { return other.Alone },
		isGuestOf:         func(Run) (bool, error) { return false, nil },
		admit: func() {
			t.yielded = false
			t.note(noteWorking, "")
		},
	})
}

// NoteProcessGroup records a process group that the run has started. A cfn-init in that group can then tell that
// it is this run's guest, even if its parent has exited and its environment was replaced.
func (t *Turn) NoteProcessGroup(pgid int) { t.note(noteGroup, fmt.Sprint(pgid)) }

// NoteService records a service that the run is about to wait for, since its unit may run cfn-init.
func (t *Turn) NoteService(name string) { t.note(noteService, name) }

func (t *Turn) note(kind, value string) {
	if t.file != nil {
		_, _ = fmt.Fprintf(t.file, "%s %q\n", kind, value) // a lost note only makes other runs wait longer
	}
}

// Close ends the turn.
func (t *Turn) Close() {
	if t.file != nil {
		_ = os.Remove(t.file.Name())
		_ = t.file.Close()
	}
}

// waiting holds the rules that differ between [Queue.Take] and [Turn.Reclaim].
type waiting struct {
	// waitsWithoutLimit reports whether other must be waited for however long it takes.
	waitsWithoutLimit func(other Run) bool
	isGuestOf         func(other Run) (bool, error)
	// admit is called once no run is in the way, while the queue is still locked.
	admit func()
}

func (t *Turn) wait(ctx context.Context, w waiting) error {
	for announced := ""; ; {
		for _, other := range t.queue.others(t.file) {
			guest, err := w.isGuestOf(other)
			if err != nil {
				return err
			}
			t.guest = t.guest || guest
		}
		blocker, blocked := t.tryToEnter(w)
		if !blocked {
			return nil
		}
		if blocker.name != announced {
			announced = blocker.name
			t.announce(blocker, w.waitsWithoutLimit(blocker))
		}
		if err := retry.Sleep(ctx, pollInterval); err != nil {
			return fmt.Errorf("waiting for another run, %s: %w", blocker, err)
		}
		if w.waitsWithoutLimit(blocker) {
			continue
		}
		if t.patience -= pollInterval; t.patience <= 0 {
			t.Log.Warnf("going ahead beside another run, %s, after waiting for %v", blocker, Patience)
		}
	}
}

// tryToEnter admits this run if it can, and otherwise returns a run that blocks it.
func (t *Turn) tryToEnter(w waiting) (blocker Run, blocked bool) {
	unlock := t.queue.lock()
	defer unlock()
	for _, other := range t.queue.list(t.file) {
		disturbs := t.Alone || !other.yielded
		if !t.guest && (w.waitsWithoutLimit(other) || disturbs && t.patience > 0) {
			return other, true
		}
	}
	w.admit()
	return Run{}, false
}

func (t *Turn) announce(blocker Run, unlimited bool) {
	if unlimited {
		t.Log.Warnf("waiting for another run, %s: a run that may roll back or prune must run alone", blocker)
	} else {
		t.Log.Infof("Waiting for another run, %s", blocker)
	}
}
