package packagers

import (
	"slices"

	"example.com/cfn-bootstrap/internal/state"
)

// noteSource records the packages found at location, for [rpm.countsAsInstalled] to use if it becomes unreadable.
func (r *rpm) noteSource(location string, given rpmDatabase) {
	if r.RPMSources == nil {
		return
	}
	var source state.RPMSource
	for _, p := range given {
		source.Packages = append(source.Packages, state.RPM{Name: p.name, Version: p.fullVersion()})
	}
	_ = r.RPMSources.At(location).Save(source) // fails in a dry run; at worst, a later run is stricter
}

// countsAsInstalled reports whether an entry counts as installed although its location can't be read. It does if an
// installed package has the entry's name, or if every package last found at the location is installed, in that version
// or a later one.
func (r *rpm) countsAsInstalled(entry, location string, db rpmDatabase) bool {
	if slices.ContainsFunc(db, func(p rpmPackage) bool { return p.name == entry }) {
		return true
	}
	if r.RPMSources == nil {
		return false
	}
	source, err := r.RPMSources.At(location).Load()
	isMissing := func(given state.RPM) bool {
		return !slices.ContainsFunc(db, func(p rpmPackage) bool {
			return p.name == given.Name && compareVersions(p.fullVersion(), given.Version) >= 0
		})
	}
	return err == nil && len(source.Packages) > 0 && !slices.ContainsFunc(source.Packages, isMissing)
}
