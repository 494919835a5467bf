package state

import (
	"cmp"
	"slices"

	"example.com/cfn-bootstrap/internal/state/revision"
	"example.com/cfn-bootstrap/internal/state/stored"
	"example.com/cfn-bootstrap/internal/sys/proc"
)

func (d *Dir) revisions() stored.Table[revision.Record] {
	return stored.NewTable[revision.Record](d.store(), "revisions", 1)
}

// RevisionFile returns the file of the revision record for k.
func (d *Dir) RevisionFile(k revision.Key) stored.File[revision.Record] {
	return d.revisions().At(k.Parts()...)
}

// Standing returns the file that records what runs with key k have reported to the stack and the fleet.
func (d *Dir) Standing(k revision.Key) stored.File[revision.Standing] {
	return d.standings().At(k.Parts()...)
}

// Standings returns every standing that can be read, and an error for any that can't.
func (d *Dir) Standings() ([]revision.Standing, error) { return d.standings().All() }

func (d *Dir) standings() stored.Table[revision.Standing] {
	return stored.NewTable[revision.Standing](d.store(), "standings", 1)
}

// Revision returns the revision record for key. If the record is missing, unreadable (an error) or from an earlier
// stack with the same name, the result has only its Key and StackID.
func (d *Dir) Revision(key revision.Key, stackID string) (revision.Record, error) {
	record, err := d.RevisionFile(key).LoadOrZero()
	if isOtherStack(record.StackID, stackID) {
		record = revision.Record{}
	}
	record.Key = key
	record.StackID = cmp.Or(stackID, record.StackID)
	return record, err
}

// Revisions returns the records that can be read, in the order of their keys.
func (d *Dir) Revisions() ([]revision.Record, error) {
	records, err := d.revisions().All()
	slices.SortFunc(records, func(a, b revision.Record) int {
		return cmp.Or(cmp.Compare(a.Stack, b.Stack), cmp.Compare(a.Resource, b.Resource),
			slices.Compare(a.ConfigSets, b.ConfigSets))
	})
	return records, err
}

// IsUnderWay reports whether the run in r.Process is still running, or is about to be resumed after a reboot.
func (d *Dir) IsUnderWay(r revision.Record) bool {
	return r.Process != (proc.Identity{}) && (r.Process.Alive() || d.resumesSoon(r.Process))
}

// isOtherStack reports whether two stack ids are both known, and differ.
// That happens when the host's image was baked in an earlier stack of the same name.
func isOtherStack(a, b string) bool { return a != "" && b != "" && a != b }
