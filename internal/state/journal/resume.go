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

// These files are separate from the log, since they may hold credentials and must be deleted as soon as the run ends.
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
	// Secrets holds marks that recognise secret values in Env. The run that started this one had read those values.
	Secrets secret.Marks `json:"secrets,omitempty"`
	// Parent names the journal of the resumable run whose command started this run. It is empty if there is none.
	Parent string `json:"parent,omitempty"`
}

// Metadata is what a resumable run applies.
type Metadata struct {
	// Data is the Metadata's text. It came from the stack with StackID, or else from File.
	StackID string          `json:"stackId,omitempty"`
	Update  revision.Update `json:"update,omitzero"`
	File    string          `json:"file,omitempty"`
	Data    []byte          `json:"data"`
}

// SideStore returns a store for records that live in the journal's directory, but outside its log.
func (j *Journal) SideStore() stored.Store { return stored.Store{Dir: j.dir, Stage: j.stage} }

// SideStore is like [Journal.SideStore], but doesn't need the journal's lock, which another process may hold.
func (e Entry) SideStore() stored.Store { return stored.Store{Dir: e.dir, Stage: e.stage} }

// Invocation returns the file that records how the run was started. The run is resumable while this file exists.
func (j *Journal) Invocation() stored.File[Invocation] {
	return stored.NewFile[Invocation](j.SideStore(), invocationName, 1)
}

// Metadata returns the file with the run's copy of the Metadata. The stack's Metadata may change before the next boot.
func (j *Journal) Metadata() stored.File[Metadata] {
	return stored.NewFile[Metadata](j.SideStore(), metadataName, 1)
}

// EndResuming durably deletes the invocation and Metadata files, so that the run is not resumed.
func (j *Journal) EndResuming() error {
	_ = os.Remove(j.Path(metadataName)) // it may never have been loaded
	if err := os.Remove(j.Path(invocationName)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return atomicfile.SyncDir(j.dir)
}

// Progress returns the latest count of completed steps, and the Created files of all Progress records.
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

// ResumesWithoutProgress returns how many times the run has been resumed since it last recorded progress.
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

// LastBoot returns the id of the boot in which the run was last started or resumed.
func (j *Journal) LastBoot() string {
	for _, r := range slices.Backward(j.Records) {
		if r.Resumed != nil {
			return r.Resumed.BootID
		}
	}
	return j.Header.Process.BootID
}
