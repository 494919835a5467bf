package state

import (
	"example.com/cfn-bootstrap/internal/state/stored"
)

// Unpacked is what one resource's archives have put into one directory, over all their versions.
type Unpacked struct {
	Resource string `json:"resource"`
	// Members has, for each config, a hash of each member's path and kind, in ascending order.
	Members map[string][]uint64 `json:"members"`
}

// Unpacked returns the table of those records, whose key is the resource and the directory.
func (d *Dir) Unpacked() stored.Table[Unpacked] {
	return stored.NewTable[Unpacked](d.store(), "unpacked", 1)
}
