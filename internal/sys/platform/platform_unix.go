//go:build unix

package platform

import "example.com/cfn-bootstrap/initconfig"

const (
	// Target is what Metadata is read for when it is to be applied.
	Target = initconfig.Linux
	// AlwaysResumes tells that every run outlasts a reboot, and exits where it would otherwise wait for one.
	AlwaysResumes = false
	// HasAccounts tells that programs can be run as other users, and that those have a HOME.
	HasAccounts = true
)

// ResumedEnvironment returns the environment in which a run that was started with own goes on: the same.
func ResumedEnvironment(own []string) []string { return own }
