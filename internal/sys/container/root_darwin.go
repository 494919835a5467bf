package container

import "errors"

// Nameserver is empty on macOS, which doesn't support [FromRoot].
const Nameserver = ""

// FromRoot always fails on macOS, because it needs systemd-nspawn.
func FromRoot(_, _ string, _ Spec) (Host, error) {
	return nil, errors.New("--root needs Linux and systemd-nspawn; use --image")
}
