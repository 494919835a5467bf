package state

import (
	"time"

	"example.com/cfn-bootstrap/internal/state/stored"
)

// Superseded is why the last run that could be undone no longer can.
type Superseded struct {
	// Started is when that run began.
	Started time.Time `json:"started"`
	// Reason is a clause for a person to read.
	Reason string `json:"reason"`
}

// Superseded returns the place of that record.
func (d *Dir) Superseded() stored.File[Superseded] {
	return stored.NewFile[Superseded](d.store(), "superseded.json", 1)
}
