package engine

import (
	"context"
	"slices"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/internal/sys/atomicfile"
	"example.com/cfn-bootstrap/services"
)

// servicesToRetire returns entries for the services to turn off before the file at path is pruned:
//
//   - those whose only unit file or init script it is, unless the Metadata still uses them;
//   - those that use the file, and that the Metadata stops anyway.
func (r *run) servicesToRetire(ctx context.Context, path string) []initconfig.Service {
	file := r.created.Files[path]
	var retired []initconfig.Service
	off := initconfig.Value[bool]{Set: true}
	for _, name := range services.DefinedOnlyBy(ctx, path) {
		if !isStopped(r.job.Configs, name) && isInUse(r.job.Declared, name) {
			continue
		}
		s := initconfig.Service{Entry: initconfig.Entry{Name: name}, Manager: "sysvinit", EnsureRunning: off}
		if file.Kind == atomicfile.File { // disabling a linked unit would remove the link without journalling it
			s.Enabled = off
		}
		retired = append(retired, s)
	}
	for _, c := range r.job.Configs {
		for _, s := range c.Services {
			isSame := func(name string) bool { return services.Same(name, s.Name) }
			uses := services.DefinedBy(s.Name, path) || slices.ContainsFunc(file.Services, isSame)
			listed := slices.ContainsFunc(retired, func(other initconfig.Service) bool { return isSame(other.Name) })
			if uses && !listed && isStopped(r.job.Configs, s.Name) {
				retired = append(retired, initconfig.Service{Entry: s.Entry, Manager: s.Manager, EnsureRunning: off})
			}
		}
	}
	if len(retired) == 0 {
		return nil
	}
	if now, err := atomicfile.TakeFingerprint(path); err != nil || !now.Same(file.Fingerprint) { // not pruned
		return nil
	}
	return retired
}

// entriesFor returns the configs' entries for a service.
func entriesFor(configs []*initconfig.Config, name string) []initconfig.Service {
	var entries []initconfig.Service
	for _, c := range configs {
		for _, s := range c.Services {
			if services.Same(s.Name, name) {
				entries = append(entries, s)
			}
		}
	}
	return entries
}

// isStopped reports whether the last config that sets the service's ensureRunning sets it to false.
func isStopped(configs []*initconfig.Config, name string) bool {
	for _, s := range slices.Backward(entriesFor(configs, name)) {
		if s.EnsureRunning.Set {
			return !s.EnsureRunning.V
		}
	}
	return false
}

// isInUse reports whether any of the configs starts, enables or restarts a service.
func isInUse(configs []*initconfig.Config, name string) bool {
	return slices.ContainsFunc(entriesFor(configs, name), func(s initconfig.Service) bool {
		return s.EnsureRunning.V || s.Enabled.V || len(s.Triggers) > 0
	})
}
