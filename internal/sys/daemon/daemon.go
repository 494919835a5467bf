// Package daemon runs a program in the background: on Unix by starting it again in a new session, and on Windows as a
// service.
package daemon

// Supervisor describes what the service manager or other parent of this process expects of it.
type Supervisor struct {
	// Unit is the service whose purpose is to run this program. Empty means that there is none.
	Unit string
	// StayInForeground is true if the process must not detach, because the supervisor would see that as an exit
	// and lose track of the daemon.
	StayInForeground bool
	// Restarts is true if the unit restarts this program soon after it exits successfully.
	Restarts bool
}

// Marker is the environment entry that identifies a process started by [Start].
const Marker = markerName + "=1"

const markerName = "CFN_BOOTSTRAP_DETACHED"
