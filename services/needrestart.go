package services

import (
	_ "embed"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"example.com/cfn-bootstrap/internal/sys/atomicfile"
	"example.com/cfn-bootstrap/internal/sys/paths"
)

const needrestartRulePath = "/etc/needrestart/conf.d/cfn-bootstrap.conf"

// needrestartRule stops needrestart from killing cfn-init. After any apt run, even one that cfn-init started,
// needrestart may restart every unit in which a process uses an old library. A command's shell is enough.
//
// The rule is a file, not the NEEDRESTART_SUSPEND variable. A command's env and sudo both drop that variable, and an
// upgrade that another program started never sees it.
//
//go:embed needrestart.conf
var needrestartRule []byte

// AddNeedrestartRule installs a rule that makes needrestart skip any unit in which cfn-init or a hook is running.
// It does nothing without root or without needrestart, so call it again after anything that may install needrestart.
func AddNeedrestartRule() error {
	_, err := os.Stat(filepath.Dir(needrestartRulePath))
	if installed := err == nil; !installed || os.Geteuid() != 0 || !paths.FromEnvironment().IsSystem() {
		return nil
	}
	stage := atomicfile.NewStage("")
	defer stage.Close()
	return stage.WriteFile(needrestartRulePath, needrestartRule, 0o644)
}

// RemoveNeedrestartRule undoes [AddNeedrestartRule].
func RemoveNeedrestartRule() error {
	if err := os.Remove(needrestartRulePath); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
