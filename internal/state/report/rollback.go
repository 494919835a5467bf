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

// Rollback is the result of rolling back a run.
type Rollback struct {
	Outcome Status `json:"outcome"`
	// NotRestored names what is not as it was, and says why.
	NotRestored []string `json:"notRestored,omitempty"`
	// NotUndone names the commands, new packages and accounts, for which there was no undo.
	NotUndone []string `json:"notUndone,omitempty"`
	// Kept says where to find content that the run didn't write, and that was in the rollback's way.
	Kept []string `json:"kept,omitempty"`
	// Health is the result of the run's health checks after the rollback.
	// It is empty if there were no checks, or no time to run them.
	Health      Status `json:"health,omitempty"`
	HealthError string `json:"healthError,omitempty"`
}

// Succeeded reports whether everything was restored, and the host isn't known to be unhealthy.
func (r Rollback) Succeeded() bool { return r.Outcome == RolledBack && r.Health != Unhealthy }

// Summary describes the outcome in one line. It leaves out error messages, which may hold secrets.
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
