package fakeaws

// Missing is something that was asked for, and that the real AWS may have. One field is set.
type Missing struct {
	// Object is s3://BUCKET/KEY, and Secret the id of a parameter or a secret.
	Object string `json:"object,omitempty"`
	Secret string `json:"secret,omitempty"`
	// Feature is an API's action, or a path of IMDS.
	Feature string `json:"feature,omitempty"`
}

func (s *Server) lacks(m Missing) {
	var notify func(Missing)
	s.locked(func() { notify = s.config.OnMissing })
	if notify != nil {
		notify(m)
	}
}
