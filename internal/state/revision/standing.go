package revision

// Standing records, for one [Key], what a host has reported to its stack and its fleet, and where the host is in a
// rollout. It is stored as JSON, and runs with --gate or --fleet write it. cfn-hup compares it with the [Record], and
// starts a run if a gate is unanswered or the fleet's record is out of date.
type Standing struct {
	Key
	// Instance is the instance that wrote the record.
	// Any other instance that finds the record was launched from an image of that one, and is at its first boot.
	Instance string `json:"instance,omitempty"`
	// Gate is the digest of the last gate that was answered. GateFailed is true if the answer was FAILURE.
	Gate       string `json:"gate,omitempty"`
	GateFailed bool   `json:"gateFailed,omitempty"`
	// GateWatched is true if cfn-hup has a hook that answers each new gate for these configSets.
	GateWatched bool `json:"gateWatched,omitempty"`

	// Turn names the rollout in which the host has started its turn and not yet ended it. It is empty if there is none.
	Turn string `json:"turn,omitempty"`
	// Halted names the rollout that the host last knew to be halted.
	Halted string `json:"halted,omitempty"`
	// Hold is the reason why the last run got no turn in its rollout. It is empty if the run was not held.
	Hold string `json:"hold,omitempty"`

	// Outcome is the outcome of the last run, not counting refreshes of secrets.
	// RefreshFailure is the step at which a later refresh failed, or empty.
	Outcome        Outcome `json:"outcome,omitzero"`
	RefreshFailure string  `json:"refreshFailure,omitempty"`
	// Reported is the [Record.State] that was last reported to the fleet. It is empty if the last report failed.
	Reported string `json:"reported,omitempty"`
}

// State returns the applied and attempted revisions as one string. When it changes, the fleet needs a new report.
func (r Record) State() string { return r.Applied + "/" + r.Attempted }

// NeedsGateAnswer reports whether a gate, given by its digest, has yet to be answered.
func (s Standing) NeedsGateAnswer(digest string) bool { return digest != "" && digest != s.Gate }

// NeedsReport reports whether the fleet's record of the host is out of date. wanted is the stack's current revision.
// It is also true if the host reported a hold, and the stack has since returned to the host's revision.
func (s Standing) NeedsReport(r Record, wanted string) bool {
	return s.Reported != r.State() || s.Hold != "" && r.IsAt(wanted)
}

// Report returns the outcome to send to the fleet. A failed refresh of secrets makes it a failure.
func (s Standing) Report() Outcome {
	outcome := s.Outcome
	if s.RefreshFailure != "" && outcome.Status != Failed {
		outcome.Status = Failed
		outcome.Step = "refreshing secrets, " + s.RefreshFailure
	}
	return outcome
}
