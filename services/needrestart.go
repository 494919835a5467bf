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

// AddNeedrestartRule has needrestart spare any unit for as long as cfn-init or a hook is at work in it.
// It does nothing on a host without needrestart, so it must be called again after whatever may have installed that.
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
