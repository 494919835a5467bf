package undo

import (
	"slices"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/internal/state/journal"
	"example.com/cfn-bootstrap/internal/sys/paths"
	"example.com/cfn-bootstrap/packagers"
	"example.com/cfn-bootstrap/services"
)

// HasWork reports whether a journal holds anything that a rollback acts on.
func HasWork(j *journal.Journal) bool {
	for i, r := range j.Records {
		if len(r.Files) > 0 || r.Rename != nil || r.Service != nil || r.Command != nil && r.Command.Undo != nil {
			return true
		}
		if r.Packages == nil {
			continue
		}
		if changes, known := packageChanges(j.Records, i); !known || slices.ContainsFunc(changes, isReplacement) {
			return true
		}
	}
	return false
}

// OldContent returns the saved file from which a rollback of j would restore path. restores is false if j has saved no
// content for path.
func OldContent(j *journal.Journal, path string) (saved string, restores bool) {
	key := paths.Key(paths.Real(path))
	for _, r := range j.Records {
		for _, c := range r.Files {
			if c.Saved != "" && paths.Key(string(c.Path)) == key {
				return j.Path(c.Saved), true
			}
		}
	}
	return "", false
}

// Affects reports whether a rollback of a journal would change a file, a source's directory, a service or a package
// that one of the configs declares.
func Affects(j *journal.Journal, configs []*initconfig.Config) bool {
	files := map[string]bool{}
	var dirs, serviceNames, packageNames []string
	for _, c := range configs {
		for _, f := range c.Files {
			files[paths.Key(paths.Real(f.Name))] = true
		}
		for _, s := range c.Sources {
			dirs = append(dirs, paths.Real(s.Name))
		}
		for _, s := range c.Services {
			serviceNames = append(serviceNames, s.Name)
		}
		for _, list := range c.Packages {
			for _, p := range list.List {
				packageNames = append(packageNames, p.Name)
			}
		}
	}
	isDeclaredFile := func(c journal.FileChange) bool {
		holds := func(dir string) bool { return isWithin(string(c.Path), dir) }
		return files[paths.Key(string(c.Path))] || slices.ContainsFunc(dirs, holds)
	}
	isDeclaredPackage := func(c packagers.Change) bool {
		return isReplacement(c) && slices.Contains(packageNames, c.Name)
	}
	for i, r := range j.Records {
		var changes []packagers.Change
		if r.Packages != nil {
			changes, _ = packageChanges(j.Records, i)
		}
		isActedOn := func(name string) bool { return r.Service != nil && services.Same(name, r.Service.Name) }
		if slices.ContainsFunc(r.Files, isDeclaredFile) || slices.ContainsFunc(serviceNames, isActedOn) ||
			slices.ContainsFunc(changes, isDeclaredPackage) {
			return true
		}
	}
	return false
}
