package fakeaws

// RoleCall is a request that was signed with the instance's role, and that its IAM policy would have to allow.
type RoleCall struct {
	// Action is spelt as in a policy, such as s3:GetObject.
	Action string `json:"action"`
	// Resource is what the request names: s3://BUCKET/KEY, or a name or an ARN. It is empty if there is none.
	Resource string `json:"resource,omitempty"`
}

// noteCall calls Config.OnRoleCall if the instance's role signed the request. who is the result of [signer].
func (s *Server) noteCall(who, action, resource string) {
	var notify func(RoleCall)
	s.locked(func() { notify = s.config.OnRoleCall })
	if who == "role" && notify != nil {
		notify(RoleCall{Action: action, Resource: resource})
	}
}
