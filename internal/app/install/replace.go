package install

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"example.com/cfn-bootstrap/packaging"
)

// replaced describes the cfn-hup that was installed before ours: whether it had an init script, was enabled at boot,
// and was running.
type replaced struct{ script, enabled, active bool }

func (in *Installer) findReplaced() replaced {
	if !in.Packaged {
		// Our unit will override the init script, so the script's boot links will stop having any effect.
		_, err := os.Lstat(filepath.Join(in.Root, packaging.UnitPath))
		return replaced{enabled: err != nil && len(in.glob(packaging.StartLinks)) > 0}
	}
	text, _ := os.ReadFile(filepath.Join(in.Root, packaging.NotesPath)) // an upgrade writes no notes
	noted := func(word string) bool { return slices.Contains(strings.Fields(string(text)), word) }
	return replaced{script: noted("script"), enabled: noted("enabled"), active: noted("active")}
}

func (in *Installer) glob(pattern string) []string {
	found, _ := fs.Glob(os.DirFS(in.Root), pattern) // the patterns are valid
	return found
}

// isAmazonLinux reports whether the system is Amazon Linux, where aws-cfn-bootstrap provides an init script.
func (in *Installer) isAmazonLinux() bool {
	release, _ := os.ReadFile(filepath.Join(in.Root, "etc/os-release")) // without the file, it is not Amazon Linux
	return regexp.MustCompile(`(?m)^ID="?amzn"?$`).Match(release)
}

// takeOver enables and starts our unit if the previous cfn-hup was enabled or running, and restarts a running daemon.
func (in *Installer) takeOver(ctx context.Context, before replaced) error {
	if in.private() {
		return nil
	}
	if in.Packaged {
		defer os.Remove(filepath.Join(in.Root, packaging.NotesPath))
	}
	if before.enabled && len(in.glob(packaging.WantedLinks)) == 0 {
		// This is what systemctl enable does, but needs neither a running systemd nor chkconfig.
		link, err := in.resolve("/etc/systemd/system/multi-user.target.wants/cfn-hup.service")
		if err != nil {
			return err
		}
		if err := errors.Join(makeDirs(filepath.Dir(link)), os.Symlink(packaging.UnitPath, link)); err != nil {
			return err
		}
	}
	if !in.live() {
		return nil
	}
	// A dangling link to the unit of AWS's removed package would hide our unit.
	const override = "/etc/systemd/system/cfn-hup.service"
	if target, _ := os.Readlink(override); strings.Contains(target, "/opt/aws/") {
		if _, err := os.Stat(override); errors.Is(err, fs.ErrNotExist) {
			_ = os.Remove(override)
		}
	}
	err := in.restartHup(ctx)
	if before.active {
		in.systemctl(ctx, "start", "--no-block", "cfn-hup.service") // we may be running under a hook
	}
	return err
}
