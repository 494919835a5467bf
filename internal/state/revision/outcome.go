package revision

import "time"

// Status is the result of a host's last run.
type Status string

// The statuses.
const (
	Succeeded Status = "succeeded"
	Failed    Status = "failed"
	// Held means that the host changed nothing, because its rollout did not give it a turn.
	Held Status = "held"
)

// Outcome is what a host reports to its fleet about its last run. It is stored as JSON, in S3.
// It holds no output and no error messages, since those may hold secrets.
type Outcome struct {
	Version int `json:"version,omitempty"`
	Key
	Instance string `json:"instance"`
	Region   string `json:"region,omitempty"`
	Windows  bool   `json:"windows,omitempty"`
	// Group is the instance's Auto Scaling group. It is empty if there is none, or if the host can't look it up.
	Group string `json:"group,omitempty"`

	Status Status `json:"status"`
	// Revision is the revision that the run applied or failed to apply. A held host reports the revision that it has.
	Revision string `json:"revision"`
	// Applied is the revision of the host's last run that succeeded and has not been undone.
	Applied string `json:"applied,omitempty"`
	// Rollout names the newest stack update that the host has seen.
	Rollout string `json:"rollout,omitempty"`
	// InTurn is true if the host failed during its turn in Rollout, rather than at its first boot or in a manual run.
	InTurn bool `json:"inTurn,omitempty"`
	// Step is the step that failed. Rollback summarises the rollback that followed, if there was one.
	Step     string    `json:"step,omitempty"`
	Rollback string    `json:"rollback,omitempty"`
	Time     time.Time `json:"time"`
}
