//go:build unix

package platform

import "example.com/cfn-bootstrap/initconfig"

const (
	// Target is the target to parse Metadata for when applying it on this system.
	Target = initconfig.Linux
	// AlwaysResumes is true if every run resumes after a reboot, and exits instead of waiting for the reboot.
	AlwaysResumes = false
	// HasAccounts is true if programs can be run as other users, who each have a HOME.
	HasAccounts = true
)

// ResumedEnvironment returns the environment for resuming a run that started with the environment own. On Unix it is
// unchanged.
func ResumedEnvironment(own []string) []string { return own }
