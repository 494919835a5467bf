package journal

import (
	"strconv"
	"time"

	"example.com/cfn-bootstrap/internal/state/manifest"
	"example.com/cfn-bootstrap/internal/state/report"
	"example.com/cfn-bootstrap/internal/state/revision"
	"example.com/cfn-bootstrap/internal/state/stored"
	"example.com/cfn-bootstrap/internal/sys/atomicfile"
	"example.com/cfn-bootstrap/internal/sys/proc"
)

// Header is a journal's first line.
type Header struct {
	Version int           `json:"version"`
	Process proc.Identity `json:"process"`
	Started time.Time     `json:"started"`
	// Rollback tells that the journal holds what it takes to undo the run.
	Rollback bool `json:"rollback"`
	// Resumable tells that it holds the run's progress.
	Resumable bool `json:"resumable"`
	// Prune tells that the run removes the files that the Metadata has dropped.
	Prune bool `json:"prune,omitempty"`
	// Source is what the run applies.
	Source manifest.Key `json:"source,omitzero"`
	// Checks, CheckTimeout and CheckSettle are the run's health checks.
	Checks       stored.Strings `json:"checks,omitempty"`
	CheckTimeout time.Duration  `json:"checkTimeout,omitempty"`
	CheckSettle  time.Duration  `json:"checkSettle,omitempty"`
}

// Record is any later line. It has one of its fields, but Left goes with Undone.
type Record struct {
	// These hold the state before the run's first change.
	Services []ServiceState   `json:"services,omitempty"`
	Revision *revision.Record `json:"revision,omitempty"`

	// These are written ahead of a change.
	Files    []FileChange `json:"files,omitempty"`
	Rename   *Rename      `json:"rename,omitempty"`
	Command  *Command     `json:"command,omitempty"`
	Service  *Service     `json:"service,omitempty"`
	Packages *Packages    `json:"packages,omitempty"`
	Restart  *Restart     `json:"restart,omitempty"`
	// Manifest is the one that the run is about to replace.
	Manifest *manifest.Manifest `json:"manifest,omitempty"`
	Secrets  *Secrets           `json:"secrets,omitempty"`
	// Lasting describes a change that can't be undone.
	Lasting string `json:"lasting,omitempty"`

	// Started is a program that is now running, and Exited tells that it no longer is.
	Started *Job `json:"started,omitempty"`
	Exited  bool `json:"exited,omitempty"`
	// PackagesAfter is what the step that began with the last Packages has left installed.
	PackagesAfter *Packages `json:"packagesAfter,omitempty"`
	// Checkpoint tells that the run's steps have ended, and has the paths that they left otherwise than Files foresaw.
	Checkpoint *Checkpoint `json:"checkpoint,omitempty"`
	Progress   *Progress   `json:"progress,omitempty"`
	// Resumed is the boot in which the run was taken up again.
	Resumed *proc.Identity `json:"resumed,omitempty"`
	// Failure is why the run ended, or is to be undone. There is no going on after it.
	Failure string `json:"failure,omitempty"`
	// Undone is the index of a record that has been undone, but for the paths in Left.
	Undone *int   `json:"undone,omitempty"`
	Left   []Path `json:"left,omitempty"`
	// RolledBack tells that a rollback has got to its end.
	RolledBack bool `json:"rolledBack,omitempty"`
}

// IsChange reports whether the record is of a change to the host, or of a command, which may make any.
func (r Record) IsChange() bool {
	return len(r.Files) > 0 || r.Rename != nil || r.Service != nil || r.Packages != nil || r.Command != nil ||
		r.Lasting != ""
}

// Path is stored with Go's escapes, since JSON would damage a name that isn't UTF-8.
type Path string

// MarshalText implements [encoding.TextMarshaler].
func (p Path) MarshalText() ([]byte, error) {
	quoted := strconv.AppendQuote(nil, string(p))
	return quoted[1 : len(quoted)-1], nil
}

// UnmarshalText implements [encoding.TextUnmarshaler].
func (p *Path) UnmarshalText(text []byte) error {
	path, err := strconv.Unquote(`"` + string(text) + `"`)
	*p = Path(path)
	return err
}

// FileChange is a change of one path.
type FileChange struct {
	Path Path `json:"path"`
	// If Saved is set, Before has a digest only for a file that got a backup.
	Before atomicfile.Fingerprint `json:"before,omitzero"`
	After  atomicfile.Fingerprint `json:"after,omitzero"`
	// Saved names what was there, in the journal's directory. It is empty if that stays, or there was nothing.
	Saved string `json:"saved,omitempty"`
	// CopyAt, if set, is where a copy of the old content starts in the journal's file of copies. Saved may be the old
	// file itself, and so could still be overwritten.
	CopyAt *int64 `json:"copyAt,omitempty"`
	// Open is another name of the old file, if that is on another file system and a program was writing to it.
	// Saved is then only a copy, which misses what that program adds.
	Open Path `json:"open,omitempty"`
}

// Rename is a directory or a backup that is moved out of the way.
type Rename struct {
	From Path `json:"from"`
	To   Path `json:"to"`
}

// Checkpoint corrects the last FileChange.After of some paths.
type Checkpoint struct {
	// Files have no Before or Saved.
	Files []FileChange `json:"files,omitempty"`
}

// Command is a command that is about to start.
type Command struct {
	Step report.StepID `json:"step"`
	// Undo is nil if it has none.
	Undo *Undo `json:"undo,omitempty"`
}

// Undo is the command that undoes another. It has Args or Shell.
type Undo struct {
	Shell   string        `json:"shell,omitempty"`
	Args    []string      `json:"args,omitempty"`
	Env     []string      `json:"env,omitempty"`
	Cwd     string        `json:"cwd,omitempty"`
	RunAs   string        `json:"runas,omitempty"`
	Timeout time.Duration `json:"timeout,omitempty"`
}

// Secrets is what it takes to read a run's secrets again. No record holds a value.
type Secrets struct {
	References     []string `json:"references"`
	Region         string   `json:"region,omitempty"`
	Role           string   `json:"role,omitempty"`
	CredentialFile string   `json:"credentialFile,omitempty"`
}

// Secrets returns those of the run, if it has any.
func (j *Journal) Secrets() Secrets {
	for _, r := range j.Records {
		if r.Secrets != nil {
			return *r.Secrets
		}
	}
	return Secrets{}
}

// Job is a program that a run has started.
type Job struct {
	proc.Job
	// Wait tells that a rollback must let the program finish, and not end it.
	Wait bool `json:"wait,omitempty"`
}

// Packages is all that one package manager has installed.
type Packages struct {
	Manager   string    `json:"manager"`
	Installed []Package `json:"installed"`
}

// Package is one installed version of a package.
type Package struct {
	Name     string `json:"name"`
	Arch     string `json:"arch,omitempty"`
	Version  string `json:"version"`
	FromFile bool   `json:"fromFile,omitempty"`
	Coexists bool   `json:"coexists,omitempty"`
}

// ServiceState is the state that a rollback returns a service to.
// A service that was starting or crashing is neither Running nor Stopped.
type ServiceState struct {
	Name     string `json:"name"`
	Manager  string `json:"manager"`
	Running  bool   `json:"running,omitempty"`
	Stopped  bool   `json:"stopped,omitempty"`
	Enabled  bool   `json:"enabled,omitempty"`
	Disabled bool   `json:"disabled,omitempty"`
	// Invocation differs each time that the service has been started.
	Invocation string `json:"invocation,omitempty"`
	// Dependent tells that no config declares the service, but that it stops along with one that is declared.
	Dependent bool `json:"dependent,omitempty"`
}

// Service is a service that is about to be acted on.
type Service struct {
	Name       string   `json:"name"`
	Manager    string   `json:"manager"`
	WasRunning bool     `json:"wasRunning"`
	Actions    []string `json:"actions"`
}

// Restart is a restart that a change of files has made due, and that undoing the change makes needless.
type Restart struct {
	Config  string `json:"config"`
	Service string `json:"service"`
}

// Progress says where a resumed run goes on.
type Progress struct {
	// Steps counts those that are done, over all configs.
	Steps int `json:"steps"`
	// Created lists the files that they have made since the last Progress, which the manifest doesn't have yet.
	// Only version 1 of the journal has any.
	Created []string `json:"created,omitempty"`
}
