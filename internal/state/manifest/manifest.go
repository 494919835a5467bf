// Package manifest lists the files that runs have created, so that a later one can remove those which were dropped.
package manifest

import (
	"slices"

	"example.com/cfn-bootstrap/internal/sys/atomicfile"
)

// Key says which runs share a manifest.
type Key struct {
	Stack    string `json:"stack,omitempty"`
	Resource string `json:"resource,omitempty"`
	// File is the absolute path of Metadata that doesn't come from the stack.
	File       string   `json:"file,omitempty"`
	ConfigSets []string `json:"configSets"`
}

// SameSource reports whether two keys are of the same Metadata, whatever their configSets.
func (k Key) SameSource(other Key) bool {
	return k.Stack == other.Stack && k.Resource == other.Resource && k.File == other.File
}

// Equal reports whether the configSets are the same too.
func (k Key) Equal(other Key) bool {
	return k.SameSource(other) && slices.Equal(k.ConfigSets, other.ConfigSets)
}

// Manifest is stored as JSON.
type Manifest struct {
	Key
	// Files has clean, absolute paths.
	Files map[string]File `json:"files,omitempty"`
	// Declared has every path in the Metadata of a local File, so that no other source prunes one of them.
	// The Metadata of a stack's resources is on record elsewhere.
	Declared []string `json:"declared,omitempty"`
}

// File is a file or a link, with the content that the Metadata last gave it and the attributes that the run left.
type File struct {
	atomicfile.Fingerprint
	// Written tells that the digest is of content that cfn-init wrote. The first release with manifests
	// took it from the file at the end of a run, by when a command may have filled that.
	Written bool   `json:"written,omitempty"`
	Config  string `json:"config"`
	// Services are those of the config that its change restarts.
	Services []string `json:"services,omitempty"`
}

// Equal reports whether two entries say the same.
func (f File) Equal(other File) bool {
	return f.Same(other.Fingerprint) && f.Written == other.Written && f.Config == other.Config &&
		slices.Equal(f.Services, other.Services)
}
