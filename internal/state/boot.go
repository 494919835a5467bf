package state

import (
	"example.com/cfn-bootstrap/internal/secret"
	"example.com/cfn-bootstrap/internal/state/stored"
	"example.com/cfn-bootstrap/internal/sys/atomicfile"
	"example.com/cfn-bootstrap/internal/sys/paths"
	"example.com/cfn-bootstrap/internal/sys/proc"
)

// Boot is what the helpers' processes tell each other during one boot. It is under /var/run, which Linux keeps in
// memory, so that it gets into no image of the disk.
type Boot struct {
	ID string `json:"boot"`
	// Secrets recognise the values that runs have read.
	Secrets secret.Marks `json:"secrets,omitempty"`
	// CompletedHooks names the lifecycle hooks that have taken an answer.
	CompletedHooks []string `json:"completedHooks,omitempty"`

	file stored.File[Boot]
}

// ThisBoot returns this boot's record. One that can't be read is empty.
func ThisBoot(v paths.Var) Boot {
	file := stored.NewFile[Boot](stored.Store{Dir: v.Run("cfn-init"), Stage: atomicfile.NewStage("")}, "boot.json", 1)
	boot, err := file.Load()
	if err != nil || boot.ID != proc.BootID() {
		boot = Boot{ID: proc.BootID()}
	}
	boot.file = file
	return boot
}

// Save replaces the record.
func (b Boot) Save() error { return b.file.SaveUnsynced(b) }
