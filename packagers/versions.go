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
	// Revert returns each package to the versions in its Before. It removes no other package to do so.
	Revert(ctx context.Context, changes []Change) error
}

// Installed is one installed version of a package.
type Installed struct {
	Name    string
	Arch    string
	Version string
	// FromFile is true if the package was installed from a file or URL.
	// A repository's package of the same name could be somebody else's.
	FromFile bool
	// Coexists is true if installing another version leaves this one in place, as with kernels.
	Coexists bool
}

// unfinished is appended to the version of a package whose installation was interrupted or failed.
const unfinished = " (unfinished)"

// Change is how one package differs between two lists. Before is empty for a new package, and After for a removed one.
type Change struct {
	Name, Arch    string
	Before, After []Installed
}

// IsAddition reports whether c displaces nothing: the package is new, or its earlier versions coexist with the new one,
// as kernels do, and are still installed.
func (c Change) IsAddition() bool {
	return !slices.ContainsFunc(c.Before, func(p Installed) bool { return !p.Coexists || !hasVersion(c.After, p) })
}

// Changed reports whether the package has been changed again since the earlier change: its versions after c match
// neither earlier.After nor c.Before. Whether dpkg has finished installing a version makes no difference.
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

// Versions lists one package's versions for a message, such as "1.0 and 1.1". It returns "not installed" for none.
func Versions(packages []Installed) string {
	var versions []string
	for _, p := range packages {
		versions = append(versions, p.Version)
	}
	slices.Sort(versions)
	return cmp.Or(strings.Join(versions, " and "), "not installed")
}

// Compare returns the packages whose versions differ between two lists, sorted by name and architecture.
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

// lostVersions returns the versions that must be reinstalled to revert changes.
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
