// Package safepath reads and changes files in directories that other users control.
//
// A user who can write to a directory can plant a symbolic link there, at any moment, to steer root's writes elsewhere.
// So these functions follow a link only if it is root's or ours, or if its owner also owns its target. They first turn
// a path into one without links, and then have the kernel refuse every link, so a swap in between only makes them fail.
//
// That holds on Linux. Elsewhere they are those of package os.
package safepath

import (
	"errors"
	"fmt"
	"os"
)

// MaxLinks is how many links a path may lead through.
const MaxLinks = 40

// ErrUntrusted is in the error for a link that must not be followed.
var ErrUntrusted = errors.New("not followed")

// Link is a symbolic link, as it was at one moment.
type Link struct {
	Path, Target string
	owner        int
}

// Check returns [ErrUntrusted] unless the link may lead to what is at path.
func (l Link) Check(path string) error {
	if l.owner == 0 || l.owner == os.Geteuid() || isOwnedBy(path, l.owner) {
		return nil
	}
	return fmt.Errorf("the link %s is %w: it belongs to uid %d, who doesn't own its target %s",
		l.Path, ErrUntrusted, l.owner, l.Target)
}
