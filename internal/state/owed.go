package state

import (
	"encoding/json"
	"os"
	"path/filepath"
)

// Restart is a restart that a change has made due. It is written down before the change is made.
type Restart struct {
	Config  string `json:"config"`
	Service string `json:"service"`
	// Full tells that a reload won't do.
	Full bool `json:"full"`
}

type restartFile struct {
	Version int `json:"version"`
	Restart
}

// Each restart has a file of its own, since runs that have yielded their turn may settle theirs at once.
func (r Restart) fileName() string { return fileName("owed", r.Config, r.Service) }

// Owed returns the restarts that earlier runs left undone.
func (d *Dir) Owed() []Restart {
	entries, _ := os.ReadDir(d.Path("owed")) // usually there is no such directory
	var owed []Restart
	for _, entry := range entries {
		name := filepath.Join("owed", entry.Name())
		if filepath.Ext(name) != ".json" {
			continue
		}
		var file restartFile
		data, err := os.ReadFile(d.Path(name))
		if err != nil {
			continue
		}
		if err := json.Unmarshal(data, &file); err != nil {
			d.log.Warnf("a restart may have been lost: %s is damaged: %v", d.Path(name), err)
			d.remove(name)
			continue
		}
		owed = append(owed, file.Restart)
	}
	return owed
}

// Owe records a restart durably.
func (d *Dir) Owe(r Restart) {
	data, _ := json.Marshal(restartFile{formatVersion, r}) // plain fields can't fail
	d.Write(r.fileName(), data, true)
}

// Settle forgets a restart.
func (d *Dir) Settle(r Restart) { d.remove(r.fileName()) }
