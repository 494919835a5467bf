package state

import (
	"encoding/json"

	"example.com/cfn-bootstrap/internal/state/revision"
	"example.com/cfn-bootstrap/internal/state/stored"
	"example.com/cfn-bootstrap/internal/sys/atomicfile"
)

// Sources holds what it takes to refresh the secrets of the applied revision, and of the one before that.
type Sources struct {
	ByRevision map[string]Source `json:"revisions"`
}

// Source is what one revision was applied from. Like all state, it has references to secrets and no values.
type Source struct {
	// Metadata is left out if the revision has no file with a secret.
	Metadata json.RawMessage `json:"metadata,omitempty"`
	// Altered has the files with secrets that the run's commands removed or gave other attributes, by name.
	Altered map[string]atomicfile.Fingerprint `json:"altered,omitempty"`
}

// Sources returns the place of a key's sources.
func (d *Dir) Sources(k revision.Key) stored.File[Sources] {
	return stored.NewTable[Sources](d.store(), "sources", 1).At(k.Parts()...)
}
