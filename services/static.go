//go:build unix

package services

import (
	"context"
	"slices"
	"strings"

	"example.com/cfn-bootstrap/internal/sys/systemd"
)

// isOrphanedStatic reports whether a unit is a daemon that has no [Install] section, and that no other unit starts.
// `systemctl enable` succeeds for such a unit, but has no effect.
func (s *systemdManager) isOrphanedStatic(ctx context.Context, u unit) bool {
	if u.fileState != "static" || u.pulledIn || !strings.HasSuffix(u.id, ".service") {
		return false
	}
	for _, kind := range []string{".timer", ".socket", ".path"} { // systemd may not have loaded it yet
		if slices.ContainsFunc(systemd.UnitPaths(scriptName(u.id)+kind), exists) {
			return false
		}
	}
	return !s.isOneshot(ctx, u)
}
