//go:build unix

// Package container runs a throwaway host: from an image with podman or docker, or from a root with systemd-nspawn.
package container

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"syscall"
)

// ErrReboot is returned by [Host.Boot] when the host has asked to reboot.
var ErrReboot = errors.New("the host reboots")

// Spec describes a host.
type Spec struct {
	// Name is unique on this machine.
	Name string
	// Init is the command line of the host's first process.
	Init   []string
	Mounts []Mount
	// Offline gives the host no network but loopback.
	Offline bool
}

// Mount is a bind mount of a file or directory from this machine into the host.
type Mount struct {
	From, To string
	Writable bool
}

// Host is a throwaway host. It keeps its disk from one boot to the next.
type Host interface {
	// Boot runs the host until it shuts down, and returns [ErrReboot] if it asked to reboot. If ctx ends first, Boot
	// kills the host.
	Boot(ctx context.Context) error
	// Command returns a command that runs on the booted host, with a terminal if asked for.
	Command(terminal bool, args ...string) (*exec.Cmd, error)
	// Remove destroys a host that is down.
	Remove() error
}

// command returns a command in its own process group. That shields it from Ctrl-C, so that we can clean up in order.
func command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return cmd
}

// exitError returns the error for a program that has exited, or nil if err is nil. It prefers the program's stderr to
// its exit status.
func exitError(program string, err error, stderr *bytes.Buffer) error {
	if text := strings.TrimSpace(stderr.String()); err != nil && text != "" {
		return fmt.Errorf("%s: %s", program, text)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", program, err)
	}
	return nil
}
