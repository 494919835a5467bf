package platform

import (
	"os"

	"golang.org/x/sys/windows"

	"example.com/cfn-bootstrap/initconfig"
)

const (
	// Target is the target to parse Metadata for when applying it on this system.
	Target = initconfig.Windows
	// AlwaysResumes is true if every run resumes after a reboot, and exits instead of waiting for the reboot.
	AlwaysResumes = true
	// HasAccounts is true if programs can be run as other users, who each have a HOME.
	HasAccounts = false
)

// ResumedEnvironment returns the environment for resuming a run that started with the environment own. It merges in the
// variables that Windows defines after the reboot.
func ResumedEnvironment(own []string) []string {
	// Ask Windows, because this process may have another run's variables: those of the run that started it, or of the
	// run that it resumed before this one.
	fresh, err := newEnvironment()
	if err != nil {
		fresh = os.Environ() // at least this is from the current boot
	}
	return overlay(own, fresh)
}

// newEnvironment returns what Windows would give to a new session of this account.
func newEnvironment() ([]string, error) {
	var token windows.Token
	const rights = windows.TOKEN_QUERY | windows.TOKEN_DUPLICATE | windows.TOKEN_IMPERSONATE
	if err := windows.OpenProcessToken(windows.CurrentProcess(), rights, &token); err != nil {
		return nil, err
	}
	defer windows.Close(windows.Handle(token))
	return token.Environ(false)
}
