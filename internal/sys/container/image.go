//go:build unix

package container

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// The exit statuses of a container whose first process has called reboot(2).
const (
	statusReboot = 129
	statusHalt   = 130
)

type imageHost struct{ engine, name string }

// Engine returns the container engine to use: name, or if that is empty, the first of podman and docker that is
// installed. It returns an error if there is none, or for docker on cgroup v1.
func Engine(ctx context.Context, name string) (string, error) {
	if name == "" {
		engines := []string{"podman", "docker"}
		i := slices.IndexFunc(engines, installed)
		if i < 0 {
			return "", errors.New("the host is a container, and neither podman nor docker is on PATH; " +
				"install one, or give --root DIR")
		}
		name = engines[i]
	}
	if !isDocker(name) {
		return name, nil
	}
	// Ignore the error: any problem with docker itself shows up again when it creates the container.
	version, _ := command(ctx, name, "info", "--format={{.CgroupVersion}}").Output()
	if strings.TrimSpace(string(version)) == "1" {
		return "", errors.New("docker on cgroup v1 isn't supported, as it can't give systemd cgroups of its own; " +
			"use podman, or --root DIR")
	}
	return name, nil
}

func isDocker(engine string) bool { return filepath.Base(engine) == "docker" }

// FromImage creates a host from a container image, without booting it. The progress of a pull goes to stderr.
func FromImage(ctx context.Context, engine, image string, spec Spec, stderr io.Writer) (Host, error) {
	h := imageHost{engine, spec.Name}
	create := command(ctx, createArgs(engine, image, spec)...)
	create.Stderr = stderr
	if err := create.Run(); err != nil {
		_ = h.Remove() // it may have been made just as ctx ended
		return nil, fmt.Errorf("%s cannot create a container from %s: %w", engine, image, err)
	}
	return h, nil
}

func installed(program string) bool {
	_, err := exec.LookPath(program)
	return err == nil
}

func createArgs(engine, image string, spec Spec) []string {
	args := []string{
		engine, "create", "--name=" + spec.Name, "--hostname=rehearsal", "--user=0", "--entrypoint=" + spec.Init[0],
		// NET_ADMIN lets the host set its own routes, and SYS_BOOT lets us tell a reboot from a halt. SELinux
		// separation is off, because it would need the user's files to be relabelled.
		"--cap-add=NET_ADMIN", "--cap-add=SYS_BOOT", "--security-opt=label=disable",
	}
	if isDocker(engine) {
		args = append(args, "--cgroupns=private", "--cap-add=SYS_ADMIN", "--security-opt=apparmor=unconfined",
			"--tmpfs=/run:exec", "--tmpfs=/run/lock", "--env=container=docker")
	} else {
		args = append(args, "--systemd=always", "--http-proxy=false")
	}
	// Always choose the network. The engine may default to this machine's own, whose routes the host would then change.
	switch {
	case spec.Offline:
		args = append(args, "--network=none", "--pull=never")
	case isDocker(engine):
		args = append(args, "--network=bridge")
	default:
		args = append(args, "--network=private")
	}
	for _, m := range spec.Mounts {
		source := `"source=` + strings.ReplaceAll(m.From, `"`, `""`) + `"` // both engines read this as CSV
		mount := "--mount=type=bind," + source + ",target=" + m.To
		if !m.Writable {
			mount += ",readonly"
		}
		args = append(args, mount)
	}
	return slices.Concat(args, []string{"--", image}, spec.Init[1:])
}

func (h imageHost) Boot(ctx context.Context) error {
	var stderr bytes.Buffer
	start := command(ctx, h.engine, "start", "--attach", h.name)
	start.Stderr = &stderr
	start.Cancel = func() error { return command(context.Background(), h.engine, "kill", h.name).Run() }
	start.WaitDelay = 5 * time.Second
	err := start.Run()
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case start.ProcessState.ExitCode() == statusReboot:
		return ErrReboot
	case start.ProcessState.ExitCode() == statusHalt:
		return nil
	}
	return exitError(h.engine, err, &stderr)
}

func (h imageHost) Command(terminal bool, args ...string) (*exec.Cmd, error) {
	enter := []string{"exec", "--interactive", fmt.Sprint("--tty=", terminal), h.name}
	return exec.Command(h.engine, append(enter, args...)...), nil
}

func (h imageHost) Remove() error {
	var stderr bytes.Buffer
	remove := command(context.Background(), h.engine, "rm", "--force", "--volumes", h.name)
	remove.Stderr = &stderr
	return exitError(h.engine, remove.Run(), &stderr)
}
