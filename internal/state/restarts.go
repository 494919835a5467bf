package state

import (
	"errors"
	"fmt"

	"example.com/cfn-bootstrap/internal/state/stored"
)

// Restart is a pending restart: a change requires the service to be restarted, and that has yet to happen.
// It is saved, under owed/, before the change is made.
type Restart struct {
	Config  string `json:"config"`
	Service string `json:"service"`
	// Full is true if a reload is not enough.
	Full bool `json:"full"`
}

// Each restart has a file of its own, since runs that overlap may clear their restarts at the same time.
func (d *Dir) restarts() stored.Table[Restart] { return stored.NewTable[Restart](d.store(), "owed", 1) }

// PendingRestarts returns the restarts that earlier runs have left pending.
// Unreadable records are skipped and reported in the error. Damaged records are also removed.
func (d *Dir) PendingRestarts() ([]Restart, error) {
	var pending []Restart
	var errs []error
	for _, file := range d.restarts().Files() {
		restart, err := file.Load()
		if err == nil {
			pending = append(pending, restart)
			continue
		}
		errs = append(errs, fmt.Errorf("a restart may have been lost: %w", err))
		if errors.Is(err, stored.ErrDamaged) {
			_ = file.Remove() // otherwise every run would report it
		}
	}
	return pending, errors.Join(errs...)
}

// AddRestart records a restart durably.
func (d *Dir) AddRestart(r Restart) error { return d.restarts().At(r.Config, r.Service).Save(r) }

// ClearRestart removes the record of a restart. A missing record is not an error.
func (d *Dir) ClearRestart(r Restart) error { return d.restarts().At(r.Config, r.Service).Remove() }
