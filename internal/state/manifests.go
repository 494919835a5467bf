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

// Manifest returns the files that earlier runs have created. With an error, it is empty.
func (d *Dir) Manifest(key manifest.Key) (manifest.Manifest, error) {
	m, err := d.manifestFile(key).LoadOrZero()
	m.Key = key
	return m, err
}

// Manifests returns those of all sources. With an error, some are missing.
func (d *Dir) Manifests() ([]manifest.Manifest, error) { return d.manifests().All() }

// SaveManifest doesn't wait for the disk, since the worst that losing it can do is to leave a dropped file.
func (d *Dir) SaveManifest(m manifest.Manifest) error {
	if len(m.Files) == 0 && len(m.Declared) == 0 {
		return d.manifestFile(m.Key).Remove()
	}
	return d.manifestFile(m.Key).SaveUnsynced(m)
}
