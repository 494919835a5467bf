package proc

import (
	"os"
)

// Identity identifies a process uniquely, even after its pid is reused or the host reboots. It is stored as JSON.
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

// Alive reports whether the identified process is still running. Without /proc, it is always false.
func (id Identity) Alive() bool {
	s, alive := stat(id.PID)
	return alive && s.started == id.StartTime && id.BootID == BootID()
}
