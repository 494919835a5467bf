// Package initconfig parses and validates AWS::CloudFormation::Init, the part of a resource's Metadata that cfn-init
// applies. It turns the Metadata into typed configs, expands configSets, and reports every problem with its position in
// the source. It does no I/O, and never reads a secret.
//
// Read the Metadata with [document.Parse], pass the result to [Parse] or [ParseFor], and call [Init.Select] to get the
// configs to run. [Config] is the root of the typed model.
package initconfig

import (
	"time"

	"example.com/cfn-bootstrap/initconfig/document"
)

// The keys of Metadata that cfn-init reads.
const (
	InitKey           = "AWS::CloudFormation::Init"
	AuthenticationKey = "AWS::CloudFormation::Authentication"
)

// Value is an optional setting, with the position where it was written. Set is true if the setting was given. The zero
// Value is an absent setting.
type Value[T any] struct {
	V   T
	Set bool
	Pos document.Pos
}

func valueAt[T any](v T, pos document.Pos) Value[T] { return Value[T]{v, true, pos} }

// Entry is embedded in every named part of a config. It holds the part's key in the Metadata, and the key's position.
type Entry struct {
	Name string
	Pos  document.Pos
}

// Config is one named config. Its sections are declared in the order in which they run, and the entries of each section
// are sorted in run order too.
type Config struct {
	Entry
	Target   Target
	Packages []Packages
	Groups   []Group
	Users    []User
	Sources  []Source
	Files    []File
	Commands []Command
	Services []Service
}

// Packages is the list of packages for one package manager. Name is the manager, such as "apt".
type Packages struct {
	Entry
	List []Package
}

// Package is a package to install.
type Package struct {
	Entry
	// Versions is empty if any version will do. For rpm and msi it holds paths or URLs.
	Versions []Value[string]
}

// Group is a Unix group.
type Group struct {
	Entry
	GID Value[uint32]
}

// User is a Unix user.
type User struct {
	Entry
	UID     Value[uint32]
	HomeDir Value[string]
	Groups  []Value[string]
}

// Source is an archive to unpack into the directory Name.
type Source struct {
	Entry
	// Location is the archive's URL or local path.
	Location Value[string]
}

// File is a file or symbolic link to create at the path Name. A valid File has either Content or Source, never both.
type File struct {
	Entry
	// Content is the file's bytes, already decoded and rendered, with any secret references still in place. For a link,
	// it is the link's target.
	Content Value[string]
	// Source is the URL to download the content from.
	Source Value[string]
	// Authentication names the [Authentication] entry to download Source with.
	Authentication Value[string]
	// Context holds the variables for rendering the content or the download as a Mustache template. Nil means that the
	// file is not a template.
	Context *document.Node
	// Data is the content as written if it is not a string, in which case Content is its JSON. Otherwise Data is nil.
	Data *document.Node
	// HasSecrets is true if Content, or the Context of a download, has secret references that must be replaced with
	// their values. [File.Secrets] lists them.
	HasSecrets bool
	// Link is true if the file is a symbolic link, which is written as mode 120xxx.
	Link bool
	// Mode holds the permission, setuid, setgid and sticky bits, as chmod(2) takes them.
	Mode         Value[uint32]
	Owner, Group Value[string]
}

// Program is a command line. If Args is not empty, it is run directly. Otherwise Shell is run by /bin/sh or cmd.exe.
type Program struct {
	Shell string
	Args  []string
}

// Command is one entry of a config's "commands".
type Command struct {
	Entry
	// Command is the program to run. If Test is set, it runs first, and Command is skipped if Test fails.
	Command, Test Value[Program]
	// Undo runs if the run is rolled back after Command has started.
	Undo Value[Program]
	// Defaults is a program that prints default settings as JSON. Pass its output to [Command.WithDefaults].
	Defaults Value[Program]
	// Env holds NAME=value pairs that replace the whole environment. If it is empty, the environment is inherited. The
	// values may contain secret references.
	Env          []Value[string]
	Cwd, RunAs   Value[string]
	IgnoreErrors Value[bool]
	// WaitsForReboot is true if waitAfterCompletion is "forever".
	WaitsForReboot bool
	// MayReboot is true if the command may reboot the host. A run that resumes after a reboot must not repeat it.
	MayReboot bool
	// Pause is how long to wait after the command, in case it has started a reboot. It is zero on Linux.
	Pause time.Duration

	target  Target
	written *document.Node
}

// Service is a service to enable, disable, start, stop or restart.
type Service struct {
	Entry
	// Manager is "systemd", "sysvinit" or "windows".
	Manager string
	// Enabled is whether the service starts at boot, and EnsureRunning is whether it should be running. If either is
	// not set, that state is left alone.
	Enabled, EnsureRunning Value[bool]
	// Triggers lists the entries of the same config whose change restarts the service.
	Triggers []Value[Trigger]
}

// Trigger identifies an entry of a config whose change restarts a service. Create one with [Target.Trigger], which
// normalizes paths so that triggers can be compared with ==.
type Trigger struct {
	Section string // "files", "sources", "packages", "commands", "users" or "groups"
	Manager string // the package manager if Section is "packages", and otherwise empty
	Name    string
}

// Authentication is one entry of AWS::CloudFormation::Authentication: credentials for downloads, and the buckets or
// URLs that they apply to. The credentials may contain secret references.
type Authentication struct {
	Entry
	// S3 is true for type "S3", which uses AccessKeyID, SecretKey, RoleName and Buckets. It is false for type "basic",
	// which uses Username, Password and URIs.
	S3 bool

	AccessKeyID, SecretKey, RoleName Value[string]
	Buckets                          []Value[string]

	Username, Password Value[string]
	URIs               []Value[string]
}
