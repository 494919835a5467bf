package platform

import (
	"os"

	"golang.org/x/sys/windows"

	"example.com/cfn-bootstrap/initconfig"
)

const (
	// Target is what Metadata is read for when it is to be applied.
	Target = initconfig.Windows
	// AlwaysResumes tells that every run outlasts a reboot, and exits where it would otherwise wait for one.
	AlwaysResumes = true
	// HasAccounts tells that programs can be run as other users, and that those have a HOME.
	HasAccounts = false
)

// ResumedEnvironment returns the environment in which a run that was started with own goes on.
func ResumedEnvironment(own []string) []string {
	// Windows is asked, since this process may have the variables of another run: the one that started it, or the
	// one that it resumed before this.
	fresh, err := newEnvironment()
	if err != nil {
		fresh = os.Environ() // which is from this boot too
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
