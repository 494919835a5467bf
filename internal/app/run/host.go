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

// host is the session and the state that runs and manual rollbacks share. It is the [engine.Owner] of any engine work
// other than a run's own steps.
type host struct {
	engine.NoOwner
	*session.Session
	state *state.Dir
	// turn is this process's permission to change the host, for which concurrent runs queue. No other package takes or
	// releases it. Until takeTurn returns, it is a placeholder that other runs don't see.
	turn *turn.Turn
}

func newHost(s *session.Session, dir *state.Dir) *host {
	return &host{Session: s, state: dir, turn: new(turn.Turn)}
}

// openHost opens the state directory, and sends the output of commands to the command log. An error means that the
// state can't be written. The host is usable even then.
func openHost(s *session.Session) (*host, error) {
	dir, err := state.Open(s.Paths)
	s.RecallSecrets()
	commandLog := &logging.File{Path: s.Paths.Log(session.CommandLog), Fallback: s.Progress}
	s.Runner.Transcript = logging.NewTranscript(commandLog)
	return newHost(s, dir), err
}

// takeTurn waits until other runs let this one go ahead. alone asks that no other run work at the same time. giveUp,
// which may be nil, is called repeatedly while other runs exist, and an error from it ends the wait.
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
	h.Runner.OnStart = t.NoteProcessGroup
}

// isGuestOf reports whether this process is a guest of the other run, that is, does part of its work. It is if the
// other run started it through a command, or through a service that the other run or one of its commands waits for.
// cfn-hup doesn't count as such a service, because a hook's action is independent work.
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
	blocks := h.blocksAnyService(ctx, awaited)
	if !hup.MayBeUnderHook(h.Paths) {
		isOwn := func(name string) bool {
			return services.Same(name, own) || name == systemd.TransientPrefix && strings.HasPrefix(own, name)
		}
		return blocks || slices.ContainsFunc(awaited, isOwn), nil
	}
	if blocks && other.Alone { // cfn-hup finishes its action before it stops, so the runs would deadlock
		return false, fmt.Errorf("another run, %s, is waiting to restart cfn-hup, so this one gives way", other)
	}
	return false, nil
}

// blocksAnyService reports whether any of the named services has a systemd job that is waiting for this process's unit.
func (h *host) blocksAnyService(ctx context.Context, names []string) bool {
	manager, err := services.New(ctx, "systemd", h.Runner)
	if err != nil {
		return false
	}
	defer manager.Close()
	return slices.ContainsFunc(slices.Compact(slices.Sorted(slices.Values(names))), func(name string) bool {
		status, _ := manager.Status(ctx, name) // if the status is unknown, it is safe to keep waiting
		return status.Queued
	})
}

// hasOtherRun reports whether another run is under way.
func (h *host) hasOtherRun() bool {
	return slices.ContainsFunc(h.state.Queue().Runs(), func(other turn.Run) bool { return other.PID != os.Getpid() })
}

// BeforeService implements [engine.Owner].
func (h *host) BeforeService(name string) {
	h.turn.NoteService(name)
	h.turn.Yield()
}
