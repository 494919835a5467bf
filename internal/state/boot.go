package state

import (
	"example.com/cfn-bootstrap/internal/secret"
	"example.com/cfn-bootstrap/internal/state/stored"
	"example.com/cfn-bootstrap/internal/sys/atomicfile"
	"example.com/cfn-bootstrap/internal/sys/paths"
	"example.com/cfn-bootstrap/internal/sys/proc"
)

// Boot is state that the helpers' processes share until the next reboot.
// It is stored under /var/run, which Linux keeps in memory, so that it never ends up in a disk image.
type Boot struct {
	ID string `json:"boot"`
	// Secrets holds marks for the secret values that runs have read. A mark recognises a value without containing it.
	Secrets secret.Marks `json:"secrets,omitempty"`
	// CompletedHooks names the Auto Scaling lifecycle hooks that have been completed in this boot.
	CompletedHooks []string `json:"completedHooks,omitempty"`

	file stored.File[Boot]
}

// ThisBoot returns the current boot's record.
// It returns an empty record if the stored one is missing, unreadable or from another boot.
func ThisBoot(v paths.Var) Boot {
	file := stored.NewFile[Boot](stored.Store{Dir: v.Run("cfn-init"), Stage: atomicfile.NewStage("")}, "boot.json", 1)
	boot, err := file.Load()
	if err != nil || boot.ID != proc.BootID() {
		boot = Boot{ID: proc.BootID()}
	}
	boot.file = file
	return boot
}

// Save replaces the stored record, without syncing to disk. The Boot must come from [ThisBoot].
func (b Boot) Save() error { return b.file.SaveUnsynced(b) }
