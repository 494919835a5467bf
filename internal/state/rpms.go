package state

import "example.com/cfn-bootstrap/internal/state/stored"

// RPMSource lists the packages that were found at an rpm entry's path or URL when it was last read.
type RPMSource struct {
	Packages []RPM `json:"packages"`
}

// RPM is one package. Its version has the form epoch:version-release.
type RPM struct {
	Name    string `json:"name"`
	Version string `json:"version"`
}

// RPMSources returns the table of [RPMSource] records, keyed by path or URL.
// A URL may hold credentials, so only its hash is stored.
func (d *Dir) RPMSources() stored.Table[RPMSource] {
	return stored.NewTable[RPMSource](d.store(), "rpm-sources", 1)
}
