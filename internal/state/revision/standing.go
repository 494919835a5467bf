package revision

// Standing is what a host has told its stack and its fleet, for one [Key]. It is stored as JSON.
// Runs with --gate or --fleet write it. cfn-hup compares it with the [Record], and has a run tell what is still owed.
type Standing struct {
	Key
	// Instance is the one that wrote it. Any other was launched from an image of that, and is at its first boot.
	Instance string `json:"instance,omitempty"`
	// Gate is the digest of the last gate that was answered, and GateFailed tells that the answer was FAILURE.
	Gate       string `json:"gate,omitempty"`
	GateFailed bool   `json:"gateFailed,omitempty"`
	// GateWatched tells that cfn-hup has a hook which answers each new gate for these configSets.
	GateWatched bool `json:"gateWatched,omitempty"`

	// Turn names the rollout in which the host has a turn that it has yet to end.
	Turn string `json:"turn,omitempty"`
	// Halted names the rollout that the host last knew to be halted.
	Halted string `json:"halted,omitempty"`
	// Hold is why the last run got no turn, if it didn't.
	Hold string `json:"hold,omitempty"`

	// Outcome is that of the last run but for refreshes of secrets. RefreshFailure is the step at which one has
	// failed since.
	Outcome        Outcome `json:"outcome,omitzero"`
	RefreshFailure string  `json:"refreshFailure,omitempty"`
	// Reported is the [Record.State] of which the fleet has heard. It is empty if the last report failed.
	Reported string `json:"reported,omitempty"`
}

// State differs between any two records that the fleet should tell apart.
func (r Record) State() string { return r.Applied + "/" + r.Attempted }

// OwesGate reports whether a gate, given by its digest, has yet to be answered.
func (s Standing) OwesGate(digest string) bool { return digest != "" && digest != s.Gate }

// OwesReport reports whether the fleet's record of the host is out of date, given the revision that the stack wants.
// A hold is over once the stack has gone back to what the host has.
func (s Standing) OwesReport(r Record, wanted string) bool {
	return s.Reported != r.State() || s.Hold != "" && r.IsAt(wanted)
}

// Report returns what the fleet is to hear.
func (s Standing) Report() Outcome {
	outcome := s.Outcome
	if s.RefreshFailure != "" && outcome.Status != Failed {
		outcome.Status = Failed
		outcome.Step = "refreshing secrets, " + s.RefreshFailure
	}
	return outcome
}
