package run

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"example.com/cfn-bootstrap/internal/app/hup"
	"example.com/cfn-bootstrap/internal/app/session"
	"example.com/cfn-bootstrap/internal/engine"
	"example.com/cfn-bootstrap/internal/logging"
	"example.com/cfn-bootstrap/internal/state"
	"example.com/cfn-bootstrap/internal/state/turn"
	"example.com/cfn-bootstrap/internal/sys/systemd"
	"example.com/cfn-bootstrap/services"
)

// host is what a run and a rollback by hand both work with. No other package takes or gives up the turn.
// It is the [engine.Owner] of the work that is not a run's own steps.
type host struct {
	engine.NoOwner
	*session.Session
	state *state.Dir
	// turn is a placeholder, which other runs don't see, until takeTurn has returned.
	turn *turn.Turn
}

func newHost(s *session.Session, dir *state.Dir) *host {
	return &host{Session: s, state: dir, turn: new(turn.Turn)}
}

// openHost opens the state, and has commands' output logged. With an error, the state can't be written.
func openHost(s *session.Session) (*host, error) {
	dir, err := state.Open(s.Paths)
	s.RecallSecrets()
	commandLog := &logging.File{Path: s.Paths.Log(session.CommandLog), Fallback: s.Progress}
	s.Runner.Transcript = logging.NewTranscript(commandLog)
	return newHost(s, dir), err
}

// takeTurn waits for the other runs. If giveUp is set, it is asked during the wait, and its error ends that.
func (h *host) takeTurn(ctx context.Context, alone bool, giveUp func() error) error {
	isGuestOf := func(other turn.Run) (bool, error) {
		if giveUp != nil {
			if err := giveUp(); err != nil {
				return false, err
			}
		}
		return h.isGuestOf(ctx, other)
	}
	taken, err := h.state.Queue().Take(ctx, turn.Request{Alone: alone, IsGuestOf: isGuestOf, Log: h.Log})
	if err == nil {
		h.useTurn(taken)
	}
	return err
}

func (h *host) useTurn(t *turn.Turn) {
	h.turn = t
	h.Runner.OnStart = t.NoteGroup
}

// isGuestOf reports whether this process does part of another run's work: that run has started it through a command,
// or through a service that it or one of its commands waits for.
// cfn-hup is no such service, since a hook's work is its own.
func (h *host) isGuestOf(ctx context.Context, other turn.Run) (bool, error) {
	if other.IsAncestor() {
		return true, nil
	}
	awaited := slices.Concat(other.Services, systemd.AwaitedBy(other.PID))
	if len(awaited) == 0 {
		return false, nil
	}
	own := systemd.ServiceOf(ctx, os.Getpid())
	if own == "" {
		return false, nil
	}
	holdsUp := h.holdsUpAny(ctx, awaited)
	if !hup.MayBeUnderHook(h.Paths) {
		isOwn := func(name string) bool {
			return services.Same(name, own) || name == systemd.TransientPrefix && strings.HasPrefix(own, name)
		}
		return holdsUp || slices.ContainsFunc(awaited, isOwn), nil
	}
	if holdsUp && other.Alone { // cfn-hup lets its action finish before it stops, so neither would ever go on
		return false, fmt.Errorf("another run, %s, is waiting to restart cfn-hup, so this one gives way", other)
	}
	return false, nil
}

// holdsUpAny reports whether the job of one of the services is waiting for the unit that this process runs in.
func (h *host) holdsUpAny(ctx context.Context, names []string) bool {
	manager, err := services.New(ctx, "systemd", h.Runner)
	if err != nil {
		return false
	}
	defer manager.Close()
	return slices.ContainsFunc(slices.Compact(slices.Sorted(slices.Values(names))), func(name string) bool {
		status, _ := manager.Status(ctx, name) // without an answer, waiting on is right
		return status.Queued
	})
}

// hasCompany reports whether another run is under way.
func (h *host) hasCompany() bool {
	return slices.ContainsFunc(h.state.Queue().Runs(), func(other turn.Run) bool { return other.PID != os.Getpid() })
}

// BeforeService implements [engine.Owner].
func (h *host) BeforeService(name string) {
	h.turn.NoteService(name)
	h.turn.Yield()
}
