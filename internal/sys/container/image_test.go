//go:build unix

package container

import (
	"slices"
	"strings"
	"testing"
)

// The guest changes its routes, so it must never get this machine's network, whatever the engine's default is.
func TestAContainerHasANetworkOfItsOwn(t *testing.T) {
	for _, c := range []struct {
		engine  string
		offline bool
		want    string
	}{
		{"podman", false, "--network=private"},
		{"/usr/bin/docker", false, "--network=bridge"},
		{"docker", true, "--network=none"},
	} {
		args := createArgs(c.engine, "-image", Spec{Init: []string{"/init", "role"}, Offline: c.offline})
		if !slices.Contains(args, c.want) || !strings.HasSuffix(strings.Join(args, " "), " -- -image role") {
			t.Errorf("%s, offline %v: %q", c.engine, c.offline, args)
		}
	}
}
