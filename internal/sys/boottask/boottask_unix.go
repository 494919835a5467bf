//go:build unix

package boottask

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"example.com/cfn-bootstrap/internal/sys/atomicfile"
	"example.com/cfn-bootstrap/internal/sys/systemd"
)

// ErrUnsupported means that nothing on this host would run the task.
var ErrUnsupported = errors.New("systemd doesn't run this host")

const (
	unitPath = "/etc/systemd/system/cfn-init-resume.service"
	linkPath = "/etc/systemd/system/multi-user.target.wants/cfn-init-resume.service"
)

const unitFormat = `# Written by cfn-init --resumable, and enabled only until that run is over.
[Unit]
Description=Resume cfn-init after a reboot
Documentation=man:cfn-init(1)
Wants=network-online.target
After=network-online.target

[Service]
# Not oneshot: the run may start units that wait for the boot to finish.
Type=simple
ExecStart=%s
# Spare the daemons that commands have started.
KillMode=process

[Install]
WantedBy=multi-user.target
`

// Enable installs and enables the systemd unit. It returns [ErrUnsupported] if systemd isn't running. It creates the
// link that systemctl enable would, and syncs it, so that the link survives a power cut.
func Enable(stage *atomicfile.Stage, _ string) error {
	if !systemd.Booted() {
		return ErrUnsupported
	}
	command, err := Command()
	if err != nil {
		return err
	}
	if err := stage.WriteFile(unitPath, []byte(unit(command)), 0o644); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(linkPath), 0o755); err != nil {
		return err
	}
	if err := os.Symlink(unitPath, linkPath); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return atomicfile.SyncDir(filepath.Dir(linkPath))
}

func unit(command []string) string {
	program := strconv.Quote(strings.ReplaceAll(command[0], "%", "%%"))
	return fmt.Sprintf(unitFormat, program+" "+strings.Join(command[1:], " "))
}

// Disable stops the task from running at boot.
func Disable() error {
	if err := os.Remove(linkPath); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
