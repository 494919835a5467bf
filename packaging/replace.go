package packaging

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const (
	// Amazon Linux's rpm has these two, and templates use them.
	redHatInitScriptPath = "/etc/rc.d/init.d/cfn-hup"
	apiToolsPath         = "/opt/aws/apitools/cfn-init"

	notesPath   = "/run/cfn-bootstrap.replaced"
	startLinks  = "etc/rc[2-5].d/S??cfn-hup"
	wantedLinks = "etc/systemd/system/*.wants/cfn-hup.service"
)

// NoteReplaced is shell for a package to run before it is first unpacked. It notes for [Installer.Install] how
// cfn-hup is set up, since the removal of AWS's package undoes some of that before we get to look.
const NoteReplaced = `mkdir -p /run
{
	[ ! -e ` + redHatInitScriptPath + ` ] || echo script
	for link in /` + wantedLinks + ` /` + startLinks + `; do
		[ ! -L "$link" ] || echo enabled
	done
	[ ! -d /run/systemd/system ] || ! systemctl --quiet is-active cfn-hup.service || echo active
} >` + notesPath

// replaced is how cfn-hup was set up before we came.
type replaced struct{ script, enabled, active bool }

func (in *Installer) findReplaced() replaced {
	if !in.Packaged {
		// Our unit is about to hide the init script, and with it the links that start that.
		_, err := os.Lstat(filepath.Join(in.Root, unitPath))
		return replaced{enabled: err != nil && len(in.glob(startLinks)) > 0}
	}
	text, _ := os.ReadFile(filepath.Join(in.Root, notesPath)) // an upgrade leaves none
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
		defer os.Remove(filepath.Join(in.Root, notesPath))
	}
	if before.enabled && len(in.glob(wantedLinks)) == 0 {
		// This is what systemctl enable does, but needs neither a running systemd nor chkconfig.
		link, err := in.resolve("/etc/systemd/system/multi-user.target.wants/cfn-hup.service")
		if err != nil {
			return err
		}
		if err := errors.Join(makeDirs(filepath.Dir(link)), os.Symlink(unitPath, link)); err != nil {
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
