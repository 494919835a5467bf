package state

import (
	"example.com/cfn-bootstrap/internal/state/manifest"
	"example.com/cfn-bootstrap/internal/state/stored"
)

func (d *Dir) manifests() stored.Table[manifest.Manifest] {
	return stored.NewTable[manifest.Manifest](d.store(), "created", 1)
}

func (d *Dir) manifestFile(k manifest.Key) stored.File[manifest.Manifest] {
	return d.manifests().At(append([]string{k.Stack, k.Resource, k.File}, k.ConfigSets...)...)
}

// Manifest returns the files that earlier runs with this key have created.
// If there is no manifest, or on an error, the result has only its Key.
func (d *Dir) Manifest(key manifest.Key) (manifest.Manifest, error) {
	m, err := d.manifestFile(key).LoadOrZero()
	m.Key = key
	return m, err
}

// Manifests returns every manifest on the host. If it returns an error, the list is incomplete.
func (d *Dir) Manifests() ([]manifest.Manifest, error) { return d.manifests().All() }

// SaveManifest stores m, or removes the stored manifest if m is empty.
// It doesn't sync to disk: at worst, losing the manifest leaves a dropped file unpruned.
func (d *Dir) SaveManifest(m manifest.Manifest) error {
	if len(m.Files) == 0 && len(m.Declared) == 0 {
		return d.manifestFile(m.Key).Remove()
	}
	return d.manifestFile(m.Key).SaveUnsynced(m)
}
