package packagers

import (
	"slices"

	"example.com/cfn-bootstrap/internal/state"
)

// noteSource records the packages that a location has given, for the day when it can no longer be read.
func (r *rpm) noteSource(location string, given rpmDatabase) {
	if r.RPMSources == nil {
		return
	}
	var source state.RPMSource
	for _, p := range given {
		source.Packages = append(source.Packages, state.RPM{Name: p.name, Version: p.fullVersion()})
	}
	_ = r.RPMSources.At(location).Save(source) // a dry run can't; without the record, a later run only fails sooner
}

// canDoWithout reports whether an entry whose location can't be read is installed all the same: a package has the
// entry's name, or all that the location gave before is there, in that version or a later one.
func (r *rpm) canDoWithout(entry, location string, db rpmDatabase) bool {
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
