package undo

import (
	"cmp"
	"fmt"
	"path/filepath"

	"example.com/cfn-bootstrap/internal/sys/atomicfile"
	"example.com/cfn-bootstrap/internal/sys/safepath"
)

// undoRename moves back a directory or a backup that was in the run's way, and reports whether it succeeded.
func (r *rollback) undoRename(index int) bool {
	rename := r.Journal.Records[index].Rename
	from := string(rename.From)
	to := string(rename.To)
	if isAbsent(to) && !isAbsent(from) { // it was never made, or has been undone
		return true
	}
	err := r.act(fmt.Sprintf("move %s back to %s", to, from), func() error {
		if isBehindLink(filepath.Dir(from)) {
			return errViaLink
		}
		if err := r.left[rename.From]; err != nil {
			return err
		}
		if !isAbsent(from) {
			if err := r.keep(from); err != nil {
				return err
			}
			if err := removeIfThere(from); err != nil {
				return err
			}
		}
		return cmp.Or(safepath.Rename(to, from), atomicfile.SyncDir(filepath.Dir(from)))
	})
	if err != nil {
		r.fail(from, r.keepOldAt(to, from, err))
		r.left[rename.From] = err
		return false
	}
	return true
}
