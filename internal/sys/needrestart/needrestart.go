// Package needrestart keeps the program of that name from ending our work. After any apt run, even one that we have
// started, it may restart each unit in which a process has an old library: a command's shell is enough.
package needrestart

import (
	_ "embed"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"example.com/cfn-bootstrap/internal/sys/atomicfile"
	"example.com/cfn-bootstrap/internal/sys/paths"
)

const rulePath = "/etc/needrestart/conf.d/cfn-bootstrap.conf"

// rule is a file because NEEDRESTART_SUSPEND gets past neither a command's env nor sudo, and doesn't reach an
// upgrade that something else has started.
//
//go:embed rule.conf
var rule []byte

// AddRule has needrestart spare any unit for as long as cfn-init or a hook is at work in it.
// It does nothing on a host without needrestart, so it must be called again after whatever may have installed that.
func AddRule() error {
	_, err := os.Stat(filepath.Dir(rulePath))
	if installed := err == nil; !installed || os.Geteuid() != 0 || !paths.FromEnvironment().IsSystem() {
		return nil
	}
	stage := atomicfile.NewStage("")
	defer stage.Close()
	return stage.WriteFile(rulePath, rule, 0o644)
}

// RemoveRule undoes [AddRule].
func RemoveRule() error {
	if err := os.Remove(rulePath); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
