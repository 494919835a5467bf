package revision

import "time"

// Status is how a host's last run has left it.
type Status string

// The statuses.
const (
	Succeeded Status = "succeeded"
	Failed    Status = "failed"
	// Held is a host that has changed nothing, because its rollout gave it no turn.
	Held Status = "held"
)

// Outcome is what a host tells its fleet about its last run. It is stored as JSON, in S3.
// It holds no output and no error's text, since those may hold secrets.
type Outcome struct {
	Version int `json:"version,omitempty"`
	Key
	Instance string `json:"instance"`
	Region   string `json:"region,omitempty"`
	Windows  bool   `json:"windows,omitempty"`
	// Group is the instance's Auto Scaling group, if it has one and may ask for it.
	Group string `json:"group,omitempty"`

	Status Status `json:"status"`
	// Revision is the one that the host succeeded or failed at. For a held host it is the one that the host has.
	Revision string `json:"revision"`
	// Applied is that of its last run that succeeded and has not been undone.
	Applied string `json:"applied,omitempty"`
	// Rollout names the newest stack update that it has seen.
	Rollout string `json:"rollout,omitempty"`
	// InTurn tells that the host has failed in its turn at that rollout, and not at its first boot or by hand.
	InTurn bool `json:"inTurn,omitempty"`
	// Step is where it failed, and Rollback what became of it then.
	Step     string    `json:"step,omitempty"`
	Rollback string    `json:"rollback,omitempty"`
	Time     time.Time `json:"time"`
}
