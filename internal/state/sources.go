package state

import (
	"encoding/json"

	"example.com/cfn-bootstrap/internal/state/revision"
	"example.com/cfn-bootstrap/internal/state/stored"
	"example.com/cfn-bootstrap/internal/sys/atomicfile"
)

// Sources holds what a refresh of secrets needs, for the applied revision and for the revision before it.
type Sources struct {
	ByRevision map[string]Source `json:"revisions"`
}

// Source is the Metadata of one revision. Like all state, it has secret references, never secret values.
type Source struct {
	// Metadata is left out if the revision has no file with a secret.
	Metadata json.RawMessage `json:"metadata,omitempty"`
	// Altered holds, by name, the files with secrets that the run's commands removed or gave another mode or owner.
	Altered map[string]atomicfile.Fingerprint `json:"altered,omitempty"`
}

// Sources returns the file of the [Sources] for k.
func (d *Dir) Sources(k revision.Key) stored.File[Sources] {
	return stored.NewTable[Sources](d.store(), "sources", 1).At(k.Parts()...)
}
