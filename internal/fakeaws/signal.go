package fakeaws

import "slices"

// Signal is a result that an instance has reported: to a resource, to a wait handle, or else to its group.
type Signal struct {
	Resource string `json:"resource,omitempty"`
	// Handle is the name that was given to [HandleURL].
	Handle string `json:"handle,omitempty"`
	// Hook is the launch hook that the signal completes.
	Hook string `json:"hook,omitempty"`
	// Status is SUCCESS or FAILURE for a stack, and CONTINUE, ABANDON or Unhealthy for a group.
	Status   string `json:"status"`
	UniqueID string `json:"uniqueId,omitempty"`
	Reason   string `json:"reason,omitempty"`
	Data     string `json:"data,omitempty"`
}

// Signals returns a line for each signal, and for each body that was PUT to a presigned URL.
func (s *Server) Signals() (lines []string) {
	s.locked(func() { lines = slices.Clone(s.signals) })
	return lines
}

// recordSignal adds a line to [Server.Signals], and calls Config.OnSignal.
func (s *Server) recordSignal(signal Signal, format string, args ...any) {
	s.record(&s.signals, format, args...)
	var notify func(Signal)
	s.locked(func() { notify = s.config.OnSignal })
	if notify != nil {
		notify(signal)
	}
}
