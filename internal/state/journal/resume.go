package journal

import (
	"errors"
	"io/fs"
	"os"
	"slices"

	"example.com/cfn-bootstrap/internal/secret"
	"example.com/cfn-bootstrap/internal/state/revision"
	"example.com/cfn-bootstrap/internal/state/stored"
	"example.com/cfn-bootstrap/internal/sys/atomicfile"
)

// These are beside the log and not in it, since they may hold credentials and must go as soon as the run is over.
const (
	invocationName = "invocation.json"
	metadataName   = "metadata.json"
)

// Invocation is how a resumable run was started.
type Invocation struct {
	Args  stored.Strings `json:"args"`
	Env   stored.Strings `json:"env"`
	Dir   string         `json:"dir"`
	Umask uint32         `json:"umask"`
	// Secrets recognise the values in Env that the run which started this one had read.
	Secrets secret.Marks `json:"secrets,omitempty"`
	// Parent names the journal of the resumable run whose command started this one, if any did.
	Parent string `json:"parent,omitempty"`
}

// Metadata is what a resumable run applies.
type Metadata struct {
	// Data is the text that the stack with StackID served, or that File held.
	StackID string          `json:"stackId,omitempty"`
	Update  revision.Update `json:"update,omitzero"`
	File    string          `json:"file,omitempty"`
	Data    []byte          `json:"data"`
}

// Beside returns the place for records that go with the journal, and are not part of its log.
func (j *Journal) Beside() stored.Store { return stored.Store{Dir: j.dir, Stage: j.stage} }

// Beside is [Journal.Beside] for a journal that another process may have.
func (e Entry) Beside() stored.Store { return stored.Store{Dir: e.dir, Stage: e.stage} }

// Invocation returns the record that makes the run resumable.
func (j *Journal) Invocation() stored.File[Invocation] {
	return stored.NewFile[Invocation](j.Beside(), invocationName, 1)
}

// Metadata returns the record of the run's Metadata, since the stack's may have changed by the next boot.
func (j *Journal) Metadata() stored.File[Metadata] {
	return stored.NewFile[Metadata](j.Beside(), metadataName, 1)
}

// EndResuming records that the run is not to be resumed.
func (j *Journal) EndResuming() error {
	_ = os.Remove(j.Path(metadataName)) // it may never have been loaded
	if err := os.Remove(j.Path(invocationName)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return atomicfile.SyncDir(j.dir)
}

// Progress returns how far the run has got, and all the files that it has made.
func (j *Journal) Progress() Progress {
	var sum Progress
	for _, r := range j.Records {
		if r.Progress != nil {
			sum.Steps = r.Progress.Steps
			sum.Created = append(sum.Created, r.Progress.Created...)
		}
	}
	return sum
}

// ResumesWithoutProgress counts the times that the run has been resumed since it last got further.
func (j *Journal) ResumesWithoutProgress() int {
	count := 0
	for _, r := range slices.Backward(j.Records) {
		if r.Progress != nil {
			break
		}
		if r.Resumed != nil {
			count++
		}
	}
	return count
}

// LastBoot returns the boot in which the run was last at work.
func (j *Journal) LastBoot() string {
	for _, r := range slices.Backward(j.Records) {
		if r.Resumed != nil {
			return r.Resumed.BootID
		}
	}
	return j.Header.Process.BootID
}
