package state

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"slices"
	"time"

	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/initconfig/pyvalue"
	"example.com/cfn-bootstrap/internal/state/stored"
	"example.com/cfn-bootstrap/internal/sys/proc"
)

// resumeWait is how long after a boot a run may take to be resumed.
const resumeWait = 5 * time.Minute

// Origin identifies the stack resource that Metadata came from. StackID is empty if it is unknown.
type Origin struct {
	Stack    string `json:"stack"`
	StackID  string `json:"stackId,omitempty"`
	Resource string `json:"resource"`
}

// metadataFile is a run's stored Metadata.
// It is in attempted/ during the run, and moves to applied/ if the run succeeds.
type metadataFile struct {
	Origin
	Process  proc.Identity   `json:"process"`
	Metadata json.RawMessage `json:"metadata,omitempty"`
}

// MarshalJSON inserts the Metadata as it is.
// The Metadata may be large and has been parsed already, so the encoder need not check it again.
func (f metadataFile) MarshalJSON() ([]byte, error) {
	head, err := json.Marshal(struct {
		Origin
		Process proc.Identity `json:"process"`
	}{f.Origin, f.Process})
	return slices.Concat(bytes.TrimSuffix(head, []byte("}")), []byte(`,"metadata":`), f.Metadata, []byte("}")), err
}

func (d *Dir) applied() stored.Table[metadataFile] {
	return stored.NewTable[metadataFile](d.store(), "applied", 1)
}

func (d *Dir) attempted() stored.Table[metadataFile] {
	return stored.NewTable[metadataFile](d.store(), "attempted", 1)
}

// History is what cfn-init has done with one resource's Metadata. cfn-hup compares against it at its first poll.
type History struct {
	// Applied is the Metadata last applied. Attempted is the Metadata of a later run that is under way, was
	// interrupted, or was an update that failed. Either may be nil.
	Applied, Attempted *document.Node
	// Running is true if the run of Attempted is still under way, or is about to be resumed after a reboot.
	Running bool
}

// History returns a resource's history. Records of an earlier stack with the same name are ignored.
// If a record can't be read, History returns the rest along with the error.
func (d *Dir) History(o Origin) (History, error) {
	applied, _, appliedErr := readMetadata(d.applied(), o)
	attempted, process, attemptedErr := readMetadata(d.attempted(), o)
	running := process.Alive() || attempted != nil && d.resumesSoon(process)
	return History{applied, attempted, running}, errors.Join(appliedErr, attemptedErr)
}

// resumesSoon reports whether a run from an earlier boot is about to be resumed.
func (d *Dir) resumesSoon(process proc.Identity) bool {
	justBooted := process.BootID != proc.BootID() && time.Since(proc.BootTime()) < resumeWait
	return justBooted && d.Journals().AwaitsResume()
}

func readMetadata(table stored.Table[metadataFile], o Origin) (*document.Node, proc.Identity, error) {
	place := table.At(o.Stack, o.Resource)
	file, err := place.Load()
	if errors.Is(err, fs.ErrNotExist) || isOtherStack(file.StackID, o.StackID) {
		return nil, proc.Identity{}, nil
	}
	if err != nil {
		return nil, proc.Identity{}, err
	}
	metadata, err := document.ParseJSON(place.Path(), file.Metadata)
	return metadata, file.Process, err
}

// OtherMetadata returns the applied and attempted Metadata of every resource except the given one.
// If it returns an error, the list is incomplete.
func (d *Dir) OtherMetadata(stack, resource string) ([]*document.Node, error) {
	applied, appliedErr := d.applied().All()
	attempted, attemptedErr := d.attempted().All()
	errs := []error{appliedErr, attemptedErr}
	var all []*document.Node
	for _, file := range slices.Concat(applied, attempted) {
		if file.Stack != stack || file.Resource != resource {
			metadata, err := document.ParseJSON("the Metadata of "+file.Resource, file.Metadata)
			all = append(all, metadata)
			errs = append(errs, err)
		}
	}
	return all, errors.Join(errs...)
}

// BeginAttempt records the Metadata that a run is about to apply.
func (d *Dir) BeginAttempt(o Origin, metadataJSON []byte) error {
	return d.attempted().At(o.Stack, o.Resource).Save(metadataFile{o, proc.Self(), metadataJSON})
}

// CompleteAttempt records that the attempted Metadata has been applied.
// It doesn't sync to disk, since losing the change costs only one more run of a hook.
func (d *Dir) CompleteAttempt(o Origin) error {
	return d.attempted().At(o.Stack, o.Resource).MoveTo(d.applied().At(o.Stack, o.Resource))
}

// FailAttempt records that a run has failed, as opposed to being killed. If the run was an update, with other Metadata
// than the last applied, it stays an attempt. Any other failed run counts as applied, since AWS's cfn-hup never repeats
// a run whose Metadata hasn't changed.
func (d *Dir) FailAttempt(o Origin) error {
	history, err := d.History(o)
	if err != nil || history.Applied != nil && !pyvalue.Equal(history.Applied, history.Attempted) {
		return err
	}
	return d.CompleteAttempt(o)
}
