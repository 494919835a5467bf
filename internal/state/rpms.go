package state

import "example.com/cfn-bootstrap/internal/state/stored"

// RPMSource is what the path or URL of an rpm entry gave when it was last read.
type RPMSource struct {
	Packages []RPM `json:"packages"`
}

// RPM is one package. Its version has the form epoch:version-release.
type RPM struct {
	Name    string `json:"name"`
	Version string `json:"version"`
}

// RPMSources returns the records, by location. A URL may hold credentials, and only its hash is stored.
func (d *Dir) RPMSources() stored.Table[RPMSource] {
	return stored.NewTable[RPMSource](d.store(), "rpm-sources", 1)
}
