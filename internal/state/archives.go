package state

import (
	"example.com/cfn-bootstrap/internal/state/stored"
)

// Unpacked is what the archives of one entry under "sources" have put on the host, over all their versions.
type Unpacked struct {
	// Members has a hash of each member's path and kind, in ascending order.
	Members []uint64 `json:"members"`
}

// Unpacked returns the record of the entry for dir in a resource's config.
func (d *Dir) Unpacked(resource, config, dir string) stored.File[Unpacked] {
	return stored.NewTable[Unpacked](d.store(), "unpacked", 1).At(resource, config, dir)
}
