package engine

import (
	"maps"
	"path/filepath"
	"slices"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/internal/engine/files"
	"example.com/cfn-bootstrap/internal/state/journal"
	"example.com/cfn-bootstrap/internal/state/manifest"
	"example.com/cfn-bootstrap/internal/sys/atomicfile"
)

const (
	// maxEagerEntries is the manifest size above which a commit between two file steps doesn't save it first.
	// Each link forces a commit, so saving every time would make a run with many links quadratic.
	maxEagerEntries = 1000
	// maxRehashed is the size up to which a file is hashed in every run.
	// A larger file is hashed only when its size or content changes.
	maxRehashed = 1 << 20
)

// created keeps the manifest current. An entry is saved before its file is put in place,
// so that the files of a run that fails or is killed can be pruned too.
type created struct {
	manifest.Manifest
	// before is the manifest from before the run. It becomes nil once the journal has a copy.
	before *manifest.Manifest
	// visited lists the paths whose step has run.
	visited []string
	unsaved bool
}

func newCreated(job Job) *created {
	if job.Manifest == nil {
		return &created{Manifest: manifest.Manifest{Files: map[string]manifest.File{}}}
	}
	c := &created{Manifest: *job.Manifest, before: job.Manifest}
	c.Files = map[string]manifest.File{}
	maps.Copy(c.Files, job.Manifest.Files)
	if c.File != "" {
		c.Declared = DeclaredPaths(job.Declared)
		c.unsaved = !slices.Equal(c.Declared, job.Manifest.Declared)
	}
	return c
}

// DeclaredPaths returns the path of every entry under "files" in the configs.
func DeclaredPaths(configs []*initconfig.Config) []string {
	var declared []string
	for _, c := range configs {
		for _, f := range c.Files {
			declared = append(declared, absolute(f.Name))
		}
	}
	return declared
}

func absolute(name string) string {
	path, err := filepath.Abs(name)
	if err != nil {
		return name // without a working directory, nothing is at a relative path
	}
	return path
}

func (c *created) set(path string, entry manifest.File) {
	c.unsaved = c.unsaved || !c.Files[path].Equal(entry)
	c.Files[path] = entry
}

func (c *created) forget(path string) {
	delete(c.Files, path)
	c.unsaved = true
}

// noteFile adds a file to the manifest if this step creates it, or updates its entry if cfn-init created it earlier.
func (r *run) noteFile(name string, p *files.Plan) error {
	path := absolute(name)
	entry, ours := r.created.Files[path]
	if !ours && !p.New || r.result.ReachedSetup {
		return nil
	}
	if p.Rewrite || !entry.Written || entry.Size != p.Size() || p.Size() <= maxRehashed {
		wanted, err := p.Fingerprint()
		if err != nil {
			return err
		}
		if !p.Rewrite && ours { // finishManifest updates the attributes
			wanted.Attributes = entry.Attributes
		}
		entry.Fingerprint = wanted
	}
	entry.Written = true
	entry.Config = r.config.Name
	entry.Services = r.restarts.watchers[r.config.Target.Trigger("files", "", name)]
	r.created.set(path, entry)
	r.created.visited = append(r.created.visited, path)
	return nil
}

// adoptCreated adds to the manifest the files that an older release created in this run, before the reboot.
func (r *run) adoptCreated(names []string) {
	for _, name := range names {
		path := absolute(name)
		if now, err := atomicfile.TakeFingerprint(path); err == nil && !r.created.Files[path].Written {
			r.created.set(path, manifest.File{Fingerprint: now})
		}
	}
}

// finishManifest updates each entry with the mode and owner that the run's commands have left, and saves the manifest.
// It never records content that a command has left: that may be somebody's data, which must not be pruned.
func (r *run) finishManifest() {
	for _, path := range r.created.visited {
		entry := r.created.Files[path]
		if now, err := atomicfile.Stat(path); err == nil && now.Kind == entry.Kind {
			entry.Attributes = now.Attributes
			r.created.set(path, entry)
		}
	}
	r.saveManifest()
}

func (r *run) saveManifest() {
	if !r.created.unsaved || r.DryRun || r.job.Manifest == nil || r.Owner.Halted() != nil {
		return
	}
	if r.undo != nil && r.created.before != nil {
		if !slices.ContainsFunc(r.Journal.Records, func(r journal.Record) bool { return r.Manifest != nil }) {
			r.Journal.Note(journal.Record{Manifest: r.created.before}) // a resumed run has noted it in its first boot
		}
		r.created.before = nil
	}
	r.created.unsaved = false
	r.WarnState(r.State.SaveManifest(r.created.Manifest))
}
