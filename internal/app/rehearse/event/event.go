// Package event defines the events that a rehearsal's guest reports to the process outside. They are lines of JSON in a
// file that both can reach.
package event

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"os"

	"example.com/cfn-bootstrap/internal/app/hup"
	"example.com/cfn-bootstrap/internal/fakeaws"
)

// Event is one report from the guest. At most one field is set.
type Event struct {
	// Fault is an error in the rehearsal itself, which ends it without a verdict.
	Fault   string `json:"fault,omitempty"`
	Warning string `json:"warning,omitempty"`
	// Skipped names a part of UserData that only cloud-init, which the host lacks, would have acted on.
	Skipped string `json:"skipped,omitempty"`
	// Host describes the host. It is sent at each boot.
	Host *Host `json:"host,omitempty"`
	// Ran is true if some part of UserData has been acted on.
	Ran bool `json:"ran,omitempty"`
	// OtherHelpers is true if UserData has replaced our helpers with others, whose runs can't be observed.
	OtherHelpers bool `json:"otherHelpers,omitempty"`
	// Unreached is a name, or "an address", that an offline host has tried to reach.
	Unreached string           `json:"unreached,omitempty"`
	Missing   *fakeaws.Missing `json:"missing,omitempty"`
	// RoleCall is a request that the instance's role has signed.
	RoleCall *fakeaws.RoleCall `json:"roleCall,omitempty"`
	// Part is a failure in UserData that counts even if a SUCCESS signal follows: that of a boothook, of cloud-config,
	// or of one among several scripts.
	Part *Failure `json:"part,omitempty"`
	// Unread is the MIME type of a part that cloud-init has skipped.
	Unread string `json:"unread,omitempty"`
	// Module names a cloud-init module that has failed, perhaps because it needs a real machine.
	Module string `json:"module,omitempty"`
	// Output is a line of UserData's output.
	Output *string `json:"output,omitempty"`
	// Step names a step that cfn-init has begun.
	Step string `json:"step,omitempty"`
	Run  *Run   `json:"run,omitempty"`
	// Script is the failure of UserData's only script. It is just a warning if the stack has had its signals.
	Script   *Failure        `json:"script,omitempty"`
	Signal   *fakeaws.Signal `json:"signal,omitempty"`
	Activity *Activity       `json:"activity,omitempty"`
}

// Host is what /etc/os-release says.
type Host struct {
	Name    string `json:"name"`
	System  string `json:"system"`
	Version string `json:"version"`
	// Manager is its package manager: apt or yum.
	Manager string `json:"manager"`
}

// Run is how a run of cfn-init has ended.
type Run struct {
	// Key identifies the work, so a retry has the same Key as the run that failed.
	Key        string   `json:"key"`
	Resource   string   `json:"resource"`
	ConfigSets []string `json:"configSets"`
	Failure    *Failure `json:"failure,omitempty"`
	// RolledBack is true if the run failed, and then restored the host successfully.
	RolledBack bool `json:"rolledBack,omitempty"`
	// Changed is true if the run was a refresh of secrets, and changed the host.
	Changed bool `json:"changed,omitempty"`
}

// Failure is where something failed, and why.
type Failure struct {
	Step     string   `json:"step"`
	Error    string   `json:"error"`
	Output   []string `json:"output,omitempty"`
	Rollback string   `json:"rollback,omitempty"`
	// Left is what the rollback did not undo or restore, and what it has kept.
	Left []string `json:"left,omitempty"`
}

// Activity is what the host is doing. The guest sends it whenever it changes.
type Activity struct {
	// Stage is the number of the stage that the stand-in is serving.
	Stage int `json:"stage"`
	// WaitingFor describes what must finish before there can be a verdict. It is empty once the host is quiet:
	// idle for the quiet period.
	WaitingFor string `json:"busy,omitempty"`
	// Lingering describes a process that may yet send a signal, but may also run for ever.
	Lingering string `json:"lingering,omitempty"`
	// Service is the failure of one of the template's services, or nil. It is set only on a quiet host.
	Service *Failure `json:"service,omitempty"`
	// Hup is cfn-hup's status. HookRan is true if an action has begun in this stage. Both are set only on a quiet host.
	Hup     hup.Status `json:"hup,omitzero"`
	HookRan bool       `json:"hookRan,omitempty"`
}

// Append adds an event to the file at path, which must exist. It uses a single write, so several processes can append
// at once.
func Append(path string, e Event) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	return errors.Join(json.NewEncoder(f).Encode(e), f.Close())
}

// Tail reads the lines of a file that is still growing.
type Tail struct {
	reader  *bufio.Reader
	partial string
}

// NewTail returns a Tail that starts at r's current position.
func NewTail(r io.Reader) *Tail { return &Tail{reader: bufio.NewReader(r)} }

// Next returns the next complete line, without its newline. ok is false if there is none yet.
func (t *Tail) Next() (line string, ok bool) {
	text, err := t.reader.ReadString('\n')
	t.partial += text
	if err != nil {
		return "", false
	}
	line = t.partial[:len(t.partial)-1]
	t.partial = ""
	return line, true
}
