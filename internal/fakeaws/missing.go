package fakeaws

// Missing is something that a client asked for and the stand-in doesn't have, though the real AWS may. One field is
// set.
type Missing struct {
	// Object is s3://BUCKET/KEY, and Secret the id of a parameter or a secret.
	Object string `json:"object,omitempty"`
	Secret string `json:"secret,omitempty"`
	// Feature is an API's action, or a path of IMDS.
	Feature string `json:"feature,omitempty"`
}

// noteMissing calls Config.OnMissing, unless it is nil.
func (s *Server) noteMissing(m Missing) {
	var notify func(Missing)
	s.locked(func() { notify = s.config.OnMissing })
	if notify != nil {
		notify(m)
	}
}
