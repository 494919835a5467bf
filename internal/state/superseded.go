package state

import (
	"time"

	"example.com/cfn-bootstrap/internal/state/stored"
)

// Superseded records why the most recent run with --rollback can't be undone any more.
type Superseded struct {
	// Started is when that run began.
	Started time.Time `json:"started"`
	// Reason is a clause for a person to read.
	Reason string `json:"reason"`
}

// Superseded returns the file of the [Superseded] record.
func (d *Dir) Superseded() stored.File[Superseded] {
	return stored.NewFile[Superseded](d.store(), "superseded.json", 1)
}
