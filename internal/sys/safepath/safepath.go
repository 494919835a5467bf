// Package safepath reads and changes files in directories that other users control.
//
// A user who can write to a directory can plant a symbolic link there at any moment, to redirect root's writes. So
// these functions follow only trusted links. A link is trusted if it belongs to root or to this process's user, or if
// its owner also owns its target. The functions first resolve a path to one without links, and then have the kernel
// refuse every link, so a swap in between can only make them fail.
//
// That protection is only on Linux. Elsewhere, the functions are plain wrappers around package os.
package safepath

import (
	"errors"
	"fmt"
	"os"
)

// MaxLinks is how many links a path may lead through.
const MaxLinks = 40

// ErrUntrusted is wrapped by the error for a link that must not be followed.
var ErrUntrusted = errors.New("not followed")

// Link is a symbolic link, as it was at one moment.
type Link struct {
	Path, Target string
	owner        int
}

// Check returns an error that wraps [ErrUntrusted] unless the link is trusted to lead to path, its resolved target.
func (l Link) Check(path string) error {
	if l.owner == 0 || l.owner == os.Geteuid() || isOwnedBy(path, l.owner) {
		return nil
	}
	return fmt.Errorf("the link %s is %w: it belongs to uid %d, who doesn't own its target %s",
		l.Path, ErrUntrusted, l.owner, l.Target)
}
