package proc

import (
	"os"
)

// Identity tells one process from every other that the host has had or will have. It is stored as JSON.
type Identity struct {
	PID int `json:"pid"`
	// StartTime is in clock ticks since the boot; on Windows, in Unix nanoseconds.
	StartTime uint64 `json:"startTime"`
	BootID    string `json:"bootId"`
}

// Self returns this process's identity.
func Self() Identity {
	s, _ := stat(os.Getpid())
	return Identity{PID: os.Getpid(), StartTime: s.started, BootID: BootID()}
}

// Alive reports whether that very process still runs. Without /proc, none does.
func (id Identity) Alive() bool {
	s, alive := stat(id.PID)
	return alive && s.started == id.StartTime && id.BootID == BootID()
}
