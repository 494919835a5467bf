package state

import (
	"errors"
	"fmt"

	"example.com/cfn-bootstrap/internal/state/stored"
)

// Restart is a restart that a change has made due. It is written down before the change is made.
type Restart struct {
	Config  string `json:"config"`
	Service string `json:"service"`
	// Full tells that a reload won't do.
	Full bool `json:"full"`
}

// Each restart has a file of its own, since runs that have yielded their turn may clear theirs at once.
func (d *Dir) restarts() stored.Table[Restart] { return stored.NewTable[Restart](d.store(), "owed", 1) }

// PendingRestarts returns the restarts that earlier runs left undone, as far as they can be read.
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
			_ = file.Remove() // or it is reported again
		}
	}
	return pending, errors.Join(errs...)
}

// AddRestart records a restart durably.
func (d *Dir) AddRestart(r Restart) error { return d.restarts().At(r.Config, r.Service).Save(r) }

// ClearRestart forgets a restart.
func (d *Dir) ClearRestart(r Restart) error { return d.restarts().At(r.Config, r.Service).Remove() }
