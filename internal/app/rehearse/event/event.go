// Package event is what a rehearsal's guest tells the outside: lines of JSON in a file that both can reach.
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

// Event has one field set.
type Event struct {
	// Fault is trouble of the rehearsal itself, which ends it without a verdict.
	Fault   string `json:"fault,omitempty"`
	Warning string `json:"warning,omitempty"`
	// Skipped names a part of UserData that only cloud-init, which the host lacks, would have acted on.
	Skipped string `json:"skipped,omitempty"`
	// Host is told at each boot.
	Host *Host `json:"host,omitempty"`
	// Ran tells that some part of UserData has been acted on.
	Ran bool `json:"ran,omitempty"`
	// OtherHelpers tells that UserData has replaced ours, so that their runs can't be seen.
	OtherHelpers bool `json:"otherHelpers,omitempty"`
	// Unreached is a name, or "an address", that an offline host has tried to reach.
	Unreached string           `json:"unreached,omitempty"`
	Missing   *fakeaws.Missing `json:"missing,omitempty"`
	// RoleCall is a request that the instance's role has signed.
	RoleCall *fakeaws.RoleCall `json:"roleCall,omitempty"`
	// Part is a failure in UserData that no later signal makes good: of a boothook, of
	// cloud-config, or of one among several scripts. Script is that of the only script.
	Part *Failure `json:"part,omitempty"`
	// Unread is the MIME type of a part that cloud-init has passed over.
	Unread string `json:"unread,omitempty"`
	// Module is one of cloud-init's that has failed, and that may need a real machine.
	Module string `json:"module,omitempty"`
	// Output is a line from UserData.
	Output *string `json:"output,omitempty"`
	// Step is one that cfn-init has begun.
	Step     string          `json:"step,omitempty"`
	Run      *Run            `json:"run,omitempty"`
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
	// Key is the same for a second try at the same work.
	Key        string   `json:"key"`
	Resource   string   `json:"resource"`
	ConfigSets []string `json:"configSets"`
	Failure    *Failure `json:"failure,omitempty"`
	// RolledBack tells that it has failed, and put the host back as it was.
	RolledBack bool `json:"rolledBack,omitempty"`
	// Changed tells that a refresh of secrets has changed the host.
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

// Activity is what the host is doing. It is told whenever it changes.
type Activity struct {
	// Stage is the state of the stack that the host has been shown.
	Stage int `json:"stage"`
	// Busy is what must end before a verdict. It is empty once the host has been quiet for a while.
	Busy string `json:"busy,omitempty"`
	// Lingering is a process that may yet send a signal, or may as well run for ever.
	Lingering string `json:"lingering,omitempty"`
	// Service is one of the template's that is down, on a quiet host.
	Service *Failure `json:"service,omitempty"`
	// Hup is cfn-hup's status on a quiet host, and HookRan tells that an action has begun in this stage.
	Hup     hup.Status `json:"hup,omitzero"`
	HookRan bool       `json:"hookRan,omitempty"`
}

// Append adds an event in one write, so that several processes can.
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

// NewTail reads on from where r stands.
func NewTail(r io.Reader) *Tail { return &Tail{reader: bufio.NewReader(r)} }

// Next returns the next whole line, without its end, if there is one yet.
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
