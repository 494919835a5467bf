package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/internal/engine/archive"
	"example.com/cfn-bootstrap/internal/state"
	"example.com/cfn-bootstrap/internal/state/manifest"
	"example.com/cfn-bootstrap/internal/state/report"
	"example.com/cfn-bootstrap/internal/sys/atomicfile"
	"example.com/cfn-bootstrap/internal/sys/paths"
	"example.com/cfn-bootstrap/internal/sys/safepath"
	"example.com/cfn-bootstrap/services"
)

// prune removes the files that the Metadata has dropped. It runs before the configs, so that services restart without
// those files, and so that an archive can provide them again.
func (r *run) prune(ctx context.Context) error {
	dropped := r.droppedFiles()
	defer r.managers.Close()
	// A service needs its files in order to stop, so stop every service before removing any file.
	for _, path := range dropped {
		r.enterConfig(r.created.Files[path].Config)
		for _, service := range r.servicesToRetire(ctx, path) {
			if err := r.runStep(ctx, &serviceStep{service: service}); err != nil {
				return err
			}
		}
	}
	for _, path := range dropped {
		r.enterConfig(r.created.Files[path].Config)
		if err := r.runStep(ctx, &pruneStep{path: path, file: r.created.Files[path]}); err != nil {
			return err
		}
		r.created.forget(path)
	}
	if err := r.commit(ctx); err != nil || r.DryRun || !slices.ContainsFunc(dropped, services.IsDefinition) {
		return err
	}
	return services.Reread(ctx, r.Runner)
}

// enterConfig attributes the next steps to the named config, which may be gone from the Metadata.
func (r *run) enterConfig(name string) {
	r.config = &initconfig.Config{Entry: initconfig.Entry{Name: name}}
	r.restarts.beginConfig(r.config)
}

// droppedFiles returns the created files that no Metadata on the host declares.
func (r *run) droppedFiles() []string {
	dropped := without(slices.Sorted(maps.Keys(r.created.Files)), DeclaredPaths(r.job.Declared))
	if len(dropped) == 0 || r.job.DeclaredElsewhere == nil {
		return dropped
	}
	elsewhere, err := r.job.DeclaredElsewhere()
	unpacked, unpackedErr := r.State.Unpacked().All()
	if err := errors.Join(err, unpackedErr); err != nil {
		r.Log.Warnf("nothing is pruned, since the records of other resources' files can't be read: %v", err)
		return nil
	}
	return slices.DeleteFunc(without(dropped, elsewhere), func(path string) bool {
		return slices.ContainsFunc(unpacked, func(u state.Unpacked) bool { return r.isOtherResourcesMember(u, path) })
	})
}

// isOtherResourcesMember reports whether path was unpacked from another resource's archive.
// Such a file must not be pruned, as this run would not unpack it again.
func (r *run) isOtherResourcesMember(unpacked state.Unpacked, path string) bool {
	for _, members := range unpacked.Members {
		if unpacked.Resource != r.job.Resource && archive.Members(members).Has(paths.Real(path)) {
			return true
		}
	}
	return false
}

// without removes the declared paths from candidates, even where a declared path is spelt differently.
func without(candidates, declared []string) []string {
	byBase := map[string][]string{}
	exact := map[string]bool{}
	for _, path := range declared {
		base := paths.Key(filepath.Base(path))
		byBase[base] = append(byBase[base], path)
		exact[path] = true
	}
	return slices.DeleteFunc(candidates, func(path string) bool {
		isSame := func(other string) bool { return paths.Key(paths.Real(other)) == paths.Key(paths.Real(path)) }
		return exact[path] || slices.ContainsFunc(byBase[paths.Key(filepath.Base(path))], isSame)
	})
}

type pruneStep struct {
	path   string
	file   manifest.File
	remove bool
}

func (s *pruneStep) entry() (string, initconfig.Entry) {
	return "files", initconfig.Entry{Name: s.path}
}

func (s *pruneStep) plan(_ context.Context, r *run) (plan, error) {
	now, err := atomicfile.TakeFingerprint(s.path)
	if errors.Is(err, safepath.ErrUntrusted) { // what is behind the link is not the file that we made
		r.Log.Warnf("%s is no longer in the Metadata, but is not pruned: %v", s.path, err)
		return plan{}, nil
	}
	if err != nil || now.Kind == atomicfile.Absent {
		return plan{}, err
	}
	if !now.Same(s.file.Fingerprint) {
		r.Log.Warnf("%s is no longer in the Metadata, but it has been changed, and so is not pruned", s.path)
		return plan{}, nil
	}
	s.remove = true
	for _, service := range s.file.Services {
		if len(entriesFor(r.job.Configs, service)) > 0 { // otherwise no step would ever clear the restart
			r.restarts.add(service, services.DefinedBy(service, s.path), "files")
		}
	}
	return plan{changes: []Change{{Name: s.path, Action: "remove", Drift: true}}}, nil
}

func (s *pruneStep) apply(_ context.Context, r *run) (report.Status, error) {
	if !s.remove {
		return report.Unchanged, nil
	}
	if !s.file.Written {
		place, err := r.State.Kept().Add(paths.Real(s.path), s.path, time.Now())
		if err != nil {
			return "", fmt.Errorf("a command may have written data to it, and that can't be kept elsewhere: %w", err)
		}
		r.Log.Warnf("%s is pruned, and kept as %s: the release that created it did not record "+
			"whether a command had written to it", s.path, place)
	}
	return report.Changed, r.batch.Remove(s.path)
}
