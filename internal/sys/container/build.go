//go:build unix

package container

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// Build describes an image to build.
type Build struct {
	Tag, Containerfile string
	// Base is the image to start from. It is passed to the Containerfile as ARG BASE.
	Base string
	// Offline pulls nothing, and gives the build no network.
	Offline bool
}

// HasImage reports whether the container engine has the image locally.
func HasImage(ctx context.Context, engine, image string) bool {
	return command(ctx, engine, "image", "inspect", image).Run() == nil
}

// Run builds the image, with dir as its empty context. The engine's output goes to progress.
func (b Build) Run(ctx context.Context, engine, dir string, progress io.Writer) error {
	if b.Offline && !HasImage(ctx, engine, b.Base) {
		return fmt.Errorf("%s doesn't have %s, and --offline pulls nothing; run once without --offline", engine, b.Base)
	}
	file := filepath.Join(dir, "Containerfile")
	if err := os.WriteFile(file, []byte(b.Containerfile), 0o600); err != nil {
		return err
	}
	args := []string{engine, "build", "--force-rm", "--tag=" + b.Tag, "--file=" + file, "--build-arg=BASE=" + b.Base}
	if b.Offline {
		args = append(args, "--network=none")
	}
	build := command(ctx, append(args, dir)...)
	build.Stdout = progress
	build.Stderr = progress
	build.Cancel = func() error { return build.Process.Signal(os.Interrupt) } // SIGINT lets the engine clean up
	if err := build.Run(); err != nil && b.Offline {
		return fmt.Errorf("%s cannot build %s with --offline; run once without it: %w", engine, b.Tag, err)
	} else if err != nil {
		return fmt.Errorf("%s cannot build %s: %w", engine, b.Tag, err)
	}
	return nil
}
