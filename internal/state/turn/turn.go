// Package turn makes the runs of one host take turns.
//
// A run that has its turn holds a lock on a file of its own, which the kernel releases if the run is killed. The file
// tells the other runs what they need to know to decide whether to wait:
//
//   - A run waits for any run that is at work, but for at most [Patience] in all.
//   - A run that may roll back or prune runs alone. It waits for all others, and they for it, without a limit.
//   - A guest, which does part of another run's work, never waits, since that run is waiting for the guest.
package turn

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/sirupsen/logrus"

	"example.com/cfn-bootstrap/internal/retry"
)

// Patience is how long a run waits, in all, for runs that need not be alone.
// They may be waiting for it in a way that can't be seen.
const Patience = 60 * time.Second

const pollInterval = 100 * time.Millisecond

// Request describes the run that wants a turn.
type Request struct {
	// Alone is for a run that may roll back or prune.
	Alone bool
	// IsGuestOf is asked about each other run, again and again while this one waits. An error ends the wait.
	IsGuestOf func(other Run) (bool, error)
	Log       logrus.FieldLogger
}

// Turn is one run's place on the host. Its notes may be made from any goroutine.
type Turn struct {
	Request
	queue Queue
	// file is nil if the state can't be written. The run then waits for others, but they don't see it.
	file *os.File

	guest, yielded bool
	patience       time.Duration
}

// Take waits for the run's turn. It fails only if ctx ends or IsGuestOf fails.
func (q Queue) Take(ctx context.Context, request Request) (*Turn, error) {
	t := &Turn{Request: request, queue: q, patience: Patience}
	err := t.wait(ctx, waiting{
		isFirm:    func(other Run) bool { return other.Alone || t.Alone },
		isGuestOf: t.IsGuestOf,
		admit:     t.register,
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

// Yield lets other runs go ahead, unless this one runs alone, until [Turn.Reclaim].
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
		isFirm:    func(other Run) bool { return other.Alone },
		isGuestOf: func(Run) (bool, error) { return false, nil },
		admit: func() {
			t.yielded = false
			t.note(noteWorking, "")
		},
	})
}

// NoteGroup records a process group that the run has started.
// By that, a descendant knows the run even when its parent has exited and its environment is new.
func (t *Turn) NoteGroup(pgid int) { t.note(noteGroup, fmt.Sprint(pgid)) }

// NoteService records a service that the run is about to wait for, since its unit may run cfn-init.
func (t *Turn) NoteService(name string) { t.note(noteService, name) }

func (t *Turn) note(kind, value string) {
	if t.file != nil {
		_, _ = fmt.Fprintf(t.file, "%s %q\n", kind, value) // without it, others only wait for longer
	}
}

// Close ends the turn.
func (t *Turn) Close() {
	if t.file != nil {
		_ = os.Remove(t.file.Name())
		_ = t.file.Close()
	}
}

// waiting is what differs between the first wait for a turn and the later ones.
type waiting struct {
	// isFirm tells the runs that must be waited for however long they take.
	isFirm    func(other Run) bool
	isGuestOf func(other Run) (bool, error)
	// admit is called when no run is in the way, before any other run can look.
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
			t.announce(blocker, w.isFirm(blocker))
		}
		if err := retry.Sleep(ctx, pollInterval); err != nil {
			return fmt.Errorf("waiting for another run, %s: %w", blocker, err)
		}
		if w.isFirm(blocker) {
			continue
		}
		if t.patience -= pollInterval; t.patience <= 0 {
			t.Log.Warnf("going ahead beside another run, %s, after waiting for %v", blocker, Patience)
		}
	}
}

// tryToEnter admits the run, or returns one that is in its way.
func (t *Turn) tryToEnter(w waiting) (blocker Run, blocked bool) {
	unlock := t.queue.lock()
	defer unlock()
	for _, other := range t.queue.list(t.file) {
		disturbs := t.Alone || !other.yielded
		if !t.guest && (w.isFirm(other) || disturbs && t.patience > 0) {
			return other, true
		}
	}
	w.admit()
	return Run{}, false
}

func (t *Turn) announce(blocker Run, firm bool) {
	if firm {
		t.Log.Warnf("waiting for another run, %s: no run goes ahead beside one that may roll back or prune", blocker)
	} else {
		t.Log.Infof("Waiting for another run, %s", blocker)
	}
}
