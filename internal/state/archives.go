package state

import (
	"example.com/cfn-bootstrap/internal/state/stored"
)

// Unpacked is what one resource's archives have put into one directory, over all their versions.
type Unpacked struct {
	Resource string `json:"resource"`
	// Members maps each config's name to the sorted hashes of its archive's members. A hash covers path and kind.
	Members map[string][]uint64 `json:"members"`
}

// Unpacked returns the table of [Unpacked] records, keyed by resource and directory.
func (d *Dir) Unpacked() stored.Table[Unpacked] {
	return stored.NewTable[Unpacked](d.store(), "unpacked", 1)
}
