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
	// Rollback is true if the journal records what is needed to undo the run.
	Rollback bool `json:"rollback"`
	// Resumable is true if the journal records the run's progress.
	Resumable bool `json:"resumable"`
	// Prune is true if the run removes the files that the Metadata has dropped.
	Prune bool `json:"prune,omitempty"`
	// Source identifies the Metadata and the configSets that the run applies.
	Source manifest.Key `json:"source,omitzero"`
	// Checks, CheckTimeout and CheckSettle are the run's health checks.
	Checks       stored.Strings `json:"checks,omitempty"`
	CheckTimeout time.Duration  `json:"checkTimeout,omitempty"`
	CheckSettle  time.Duration  `json:"checkSettle,omitempty"`
}

// Record is a line of the log after the header. One field is set, except that Left may accompany Undone.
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
	// Manifest is the old manifest, which the run is about to replace.
	Manifest *manifest.Manifest `json:"manifest,omitempty"`
	Secrets  *Secrets           `json:"secrets,omitempty"`
	// Lasting describes a change that can't be undone.
	Lasting string `json:"lasting,omitempty"`

	// Started records that a program has started, and Exited that this program has ended.
	Started *Job `json:"started,omitempty"`
	Exited  bool `json:"exited,omitempty"`
	// PackagesAfter is what is installed after the step that wrote the most recent Packages record.
	PackagesAfter *Packages `json:"packagesAfter,omitempty"`
	// Checkpoint marks the end of the run's steps.
	Checkpoint *Checkpoint `json:"checkpoint,omitempty"`
	Progress   *Progress   `json:"progress,omitempty"`
	// Resumed identifies the process, and so the boot, that resumed the run.
	Resumed *proc.Identity `json:"resumed,omitempty"`
	// Failure is the error that ended the run, or that is the reason for its rollback. No step runs after it.
	Failure string `json:"failure,omitempty"`
	// Undone is the index of a record that a rollback has undone. Left lists the paths that it could not restore.
	Undone *int   `json:"undone,omitempty"`
	Left   []Path `json:"left,omitempty"`
	// RolledBack marks the end of a rollback, even one that could not restore everything.
	RolledBack bool `json:"rolledBack,omitempty"`
}

// IsChange reports whether r records a change to the host. A command counts, since it may change anything.
func (r Record) IsChange() bool {
	return len(r.Files) > 0 || r.Rename != nil || r.Service != nil || r.Packages != nil || r.Command != nil ||
		r.Lasting != ""
}

// Path is a file's path. It is stored with Go's string escapes, since JSON would damage a name that isn't UTF-8.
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
	// Before and After describe the path on either side of the change.
	// If Saved is set, Before has a digest only if the file also got a backup.
	Before atomicfile.Fingerprint `json:"before,omitzero"`
	After  atomicfile.Fingerprint `json:"after,omitzero"`
	// Saved is the name, in the journal's directory, of the old content.
	// It is empty if the path did not exist, or if only its attributes change.
	Saved string `json:"saved,omitempty"`
	// CopyAt is the offset of a copy of the old content in the journal's "copies" file. Nil means no copy.
	// The copy is needed because Saved may be a hard link to the old file, which could still be overwritten.
	CopyAt *int64 `json:"copyAt,omitempty"`
	// Open is a hard link to the old file. It is set only if that file is on another file system than the journal, and
	// a program had it open for writing. Saved is then a copy, which misses what the program writes later.
	Open Path `json:"open,omitempty"`
}

// Rename records that a directory or a backup is moved out of the way.
type Rename struct {
	From Path `json:"from"`
	To   Path `json:"to"`
}

// Checkpoint lists the journalled paths that, at the end of the run's steps, differ from their last FileChange.After,
// for example because a command has edited them.
type Checkpoint struct {
	// Files have only Path and After set.
	Files []FileChange `json:"files,omitempty"`
}

// Command is a command that is about to start.
type Command struct {
	Step report.StepID `json:"step"`
	// Undo is nil if the command has no "undo" key.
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

// Secrets is what a later process needs to read a run's secrets again. The journal never holds a secret's value.
type Secrets struct {
	References     []string `json:"references"`
	Region         string   `json:"region,omitempty"`
	Role           string   `json:"role,omitempty"`
	CredentialFile string   `json:"credentialFile,omitempty"`
}

// Secrets returns the run's [Secrets] record, or the zero value if it has none.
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
	// Wait is true if a rollback must let the program finish, rather than kill it.
	Wait bool `json:"wait,omitempty"`
}

// Packages lists everything that one package manager has installed.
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
	// Invocation changes each time the service is started.
	Invocation string `json:"invocation,omitempty"`
	// Dependent is true if no config declares the service, but it stops whenever a declared service does.
	Dependent bool `json:"dependent,omitempty"`
}

// Service is a service that is about to be acted on.
type Service struct {
	Name       string   `json:"name"`
	Manager    string   `json:"manager"`
	WasRunning bool     `json:"wasRunning"`
	Actions    []string `json:"actions"`
}

// Restart is a pending restart that a change to files has caused. A rollback that restores the files cancels it.
type Restart struct {
	Config  string `json:"config"`
	Service string `json:"service"`
}

// Progress records where a resumed run continues.
type Progress struct {
	// Steps is the number of completed steps, over all configs.
	Steps int `json:"steps"`
	// Created lists the files created since the previous Progress, which the manifest doesn't have yet.
	// It is set only in journals of version 1.
	Created []string `json:"created,omitempty"`
}
