//go:build unix

package cli

// services returns the programs that only a service manager starts. There are none here, as systemd runs cfn-hup
// itself.
func services() map[string]func() Command { return nil }
