package report

// The outcomes of a rollback.
const (
	RolledBack Status = "rolled-back"
	// Incomplete is a rollback that could not restore everything.
	Incomplete Status = "incomplete"
)

// The states of a host after a rollback.
const (
	Healthy   Status = "healthy"
	Unhealthy Status = "unhealthy"
)

// Rollback is how the undoing of a run went.
type Rollback struct {
	Outcome Status `json:"outcome"`
	// NotRestored names what is not as it was, and says why.
	NotRestored []string `json:"notRestored,omitempty"`
	// NotUndone names the commands, new packages and accounts, for which there was no undo.
	NotUndone []string `json:"notUndone,omitempty"`
	// Kept says where the content is that the run didn't write, and that was in the rollback's way.
	Kept []string `json:"kept,omitempty"`
	// Health is what the run's checks found afterwards. It is empty if there were none, or no time for them.
	Health      Status `json:"health,omitempty"`
	HealthError string `json:"healthError,omitempty"`
}

// Succeeded reports whether all is restored, and the host isn't known to be unhealthy.
func (r Rollback) Succeeded() bool { return r.Outcome == RolledBack && r.Health != Unhealthy }

// Summary gives the outcome without any error's text, which may hold secrets.
func (r Rollback) Summary() string {
	summary := "rolled back"
	if r.Outcome != RolledBack {
		summary = "the rollback is incomplete"
	}
	switch r.Health {
	case Healthy:
		return summary + "; the host is healthy"
	case Unhealthy:
		return summary + "; the host is NOT healthy"
	}
	return summary
}

// Lines describes the rollback in full, starting with its summary.
func (r Rollback) Lines() []string {
	lines := []string{r.Summary()}
	if r.HealthError != "" {
		lines[0] += ": " + r.HealthError
	}
	for _, line := range r.NotRestored {
		lines = append(lines, "not restored: "+line)
	}
	for _, line := range r.Kept {
		lines = append(lines, "kept: "+line)
	}
	for _, line := range r.NotUndone {
		lines = append(lines, "not undone: "+line)
	}
	return lines
}
