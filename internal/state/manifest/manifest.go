// Package manifest lists the files that runs have created, so that a later run can prune those that the Metadata has
// dropped.
package manifest

import (
	"slices"

	"example.com/cfn-bootstrap/internal/sys/atomicfile"
)

// Key identifies a manifest: runs with the same source of Metadata and the same configSets share one.
type Key struct {
	Stack    string `json:"stack,omitempty"`
	Resource string `json:"resource,omitempty"`
	// File is the absolute path of Metadata that doesn't come from the stack.
	File       string   `json:"file,omitempty"`
	ConfigSets []string `json:"configSets"`
}

// SameSource reports whether two keys name the same source of Metadata, ignoring their configSets.
func (k Key) SameSource(other Key) bool {
	return k.Stack == other.Stack && k.Resource == other.Resource && k.File == other.File
}

// Equal reports whether two keys have the same source of Metadata and the same configSets.
func (k Key) Equal(other Key) bool {
	return k.SameSource(other) && slices.Equal(k.ConfigSets, other.ConfigSets)
}

// Manifest lists the files that runs with one [Key] have created. It is stored as JSON.
type Manifest struct {
	Key
	// Files is keyed by clean, absolute path.
	Files map[string]File `json:"files,omitempty"`
	// Declared lists every path that the Metadata declares, so that runs of other Metadata don't prune those files.
	// It is set only for Metadata from a local file; a stack resource's Metadata is stored in full elsewhere.
	Declared []string `json:"declared,omitempty"`
}

// File is a file or a link, with the content that the Metadata last gave it and the attributes that the run left.
type File struct {
	atomicfile.Fingerprint
	// Written is true if the digest is of content that cfn-init wrote. It is false in entries from the first release
	// with manifests, which hashed the file at the end of a run, when a command may have written to it.
	Written bool   `json:"written,omitempty"`
	Config  string `json:"config"`
	// Services lists the services of Config that a change to the file restarts.
	Services []string `json:"services,omitempty"`
}

// Equal reports whether two entries are equivalent.
func (f File) Equal(other File) bool {
	return f.Same(other.Fingerprint) && f.Written == other.Written && f.Config == other.Config &&
		slices.Equal(f.Services, other.Services)
}
