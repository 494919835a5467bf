package packagers

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"example.com/cfn-bootstrap/initconfig"
)

// Reverter is a [Manager] that can take packages back to their earlier versions. All but Windows Installer can.
type Reverter interface {
	// Installed lists every package that the manager knows of. It changes nothing, and touches no repository.
	Installed(ctx context.Context) ([]Installed, error)
	// Revert makes each package's Before its installed versions again. It removes no other package to do so.
	Revert(ctx context.Context, changes []Change) error
}

// Installed is one installed version of a package.
type Installed struct {
	Name    string
	Arch    string
	Version string
	// FromFile tells that no repository has the package: one of that name there would be somebody else's.
	FromFile bool
	// Coexists tells that a further version doesn't displace this one, as with kernels.
	Coexists bool
}

// unfinished ends the version of a package whose installation was cut off or failed.
const unfinished = " (unfinished)"

// Change is how one package differs between two lists. Before is empty for a new package, and After for a removed one.
type Change struct {
	Name, Arch    string
	Before, After []Installed
}

// IsAddition reports whether all that was installed before is still in use.
func (c Change) IsAddition() bool {
	return !slices.ContainsFunc(c.Before, func(p Installed) bool { return !p.Coexists || !hasVersion(c.After, p) })
}

// Changed reports whether the package has other versions after c than it has after an earlier change.
// A package that dpkg has since finished, or begun, to install still has the same version.
func (c Change) Changed(earlier Change) bool {
	finished := func(packages []Installed) string { return strings.ReplaceAll(Versions(packages), unfinished, "") }
	return finished(c.After) != finished(earlier.After) && finished(c.After) != finished(c.Before)
}

// lost returns the versions that are no longer installed.
func (c Change) lost() []Installed { return without(c.Before, c.After) }

func without(packages, others []Installed) []Installed {
	return slices.DeleteFunc(slices.Clone(packages), func(p Installed) bool { return hasVersion(others, p) })
}

func hasVersion(packages []Installed, want Installed) bool {
	return slices.ContainsFunc(packages, func(p Installed) bool { return p.Version == want.Version })
}

// Versions spells out the versions of one package.
func Versions(packages []Installed) string {
	var versions []string
	for _, p := range packages {
		versions = append(versions, p.Version)
	}
	slices.Sort(versions)
	return cmp.Or(strings.Join(versions, " and "), "not installed")
}

// Compare returns the packages whose versions differ between two lists, by name.
func Compare(before, after []Installed) []Change {
	byName := map[[2]string]*Change{}
	changeOf := func(p Installed) *Change {
		key := [2]string{p.Name, p.Arch}
		byName[key] = cmp.Or(byName[key], &Change{Name: p.Name, Arch: p.Arch})
		return byName[key]
	}
	for _, p := range before {
		c := changeOf(p)
		c.Before = append(c.Before, p)
	}
	for _, p := range after {
		c := changeOf(p)
		c.After = append(c.After, p)
	}
	var changes []Change
	for _, c := range byName {
		if Versions(c.Before) != Versions(c.After) {
			changes = append(changes, *c)
		}
	}
	slices.SortFunc(changes, func(a, b Change) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Arch, b.Arch))
	})
	return changes
}

// lostVersions returns the versions that it takes to revert changes.
func lostVersions(changes []Change) []Installed {
	var lost []Installed
	for _, c := range changes {
		lost = append(lost, c.lost()...)
	}
	return lost
}

// pinned returns the entry that the Metadata would have for exactly one version of a package.
func pinned(name, version string) initconfig.Package {
	versions := []initconfig.Value[string]{{V: version, Set: true}}
	return initconfig.Package{Entry: initconfig.Entry{Name: name}, Versions: versions}
}
