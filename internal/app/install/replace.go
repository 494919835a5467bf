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

// replaced is how cfn-hup was set up before we came.
type replaced struct{ script, enabled, active bool }

func (in *Installer) findReplaced() replaced {
	if !in.Packaged {
		// Our unit is about to hide the init script, and with it the links that start that.
		_, err := os.Lstat(filepath.Join(in.Root, packaging.UnitPath))
		return replaced{enabled: err != nil && len(in.glob(packaging.StartLinks)) > 0}
	}
	text, _ := os.ReadFile(filepath.Join(in.Root, packaging.NotesPath)) // an upgrade leaves none
	noted := func(word string) bool { return slices.Contains(strings.Fields(string(text)), word) }
	return replaced{script: noted("script"), enabled: noted("enabled"), active: noted("active")}
}

func (in *Installer) glob(pattern string) []string {
	found, _ := fs.Glob(os.DirFS(in.Root), pattern) // the patterns are valid
	return found
}

// isAmazonLinux reports whether the system is one on which aws-cfn-bootstrap brings an init script.
func (in *Installer) isAmazonLinux() bool {
	release, _ := os.ReadFile(filepath.Join(in.Root, "etc/os-release")) // then it is another
	return regexp.MustCompile(`(?m)^ID="?amzn"?$`).Match(release)
}

// takeOver has our unit start wherever the cfn-hup before it did.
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
	// A link to a unit that went with AWS's package would hide ours.
	const override = "/etc/systemd/system/cfn-hup.service"
	if target, _ := os.Readlink(override); strings.Contains(target, "/opt/aws/") {
		if _, err := os.Stat(override); errors.Is(err, fs.ErrNotExist) {
			_ = os.Remove(override)
		}
	}
	err := in.restartHup(ctx)
	if before.active {
		in.systemctl(ctx, "start", "--no-block", "cfn-hup.service") // this may be one of its hooks
	}
	return err
}
