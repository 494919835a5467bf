// Package install implements cfn-bootstrap install and uninstall. It puts the running program and its files in place or
// removes them, and restarts or stops a running cfn-hup. The deb's and the rpm's scripts use it too, for the work that
// a package's file list can't do.
package install

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/cfn-bootstrap/internal/format/options"
	"example.com/cfn-bootstrap/internal/sys/atomicfile"
	"example.com/cfn-bootstrap/internal/sys/proc"
	"example.com/cfn-bootstrap/internal/sys/systemd"
	"example.com/cfn-bootstrap/packaging"
)

// asideSuffix is appended to the name of an existing file that Install moves aside, and that Uninstall restores.
const asideSuffix = ".before-cfn-bootstrap"

// Installer installs the running program.
type Installer struct {
	// Root is "/", or the root directory of a system that isn't running. Prefix is the parent of bin, lib and share.
	Root, Prefix string
	// Packaged is true if a package manager owns the files. The Installer then does only what the package can't.
	Packaged bool
	Manuals  []*options.Program
	Runner   *proc.Runner
}

func (in *Installer) live() bool { return in.Root == "/" }

// private reports whether this is a live install to a prefix other than /usr and /usr/local. Such an install changes
// nothing outside its prefix.
func (in *Installer) private() bool {
	return in.live() && in.Prefix != "/usr" && in.Prefix != "/usr/local"
}

func (in *Installer) check() (err error) {
	if !filepath.IsAbs(in.Prefix) || strings.ContainsAny(in.Prefix, " \t\n'\"\\$%;&|`") {
		return errors.New("the prefix must be an absolute path without spaces or characters special to a shell")
	}
	in.Prefix = filepath.Clean(in.Prefix)
	if in.Root, err = filepath.Abs(in.Root); err != nil {
		return err
	}
	if resolved, err := filepath.EvalSymlinks(in.Root); err == nil {
		in.Root = resolved
	}
	return nil
}

// files returns the files that must be installed, and the extras, which are installed only where nothing exists yet.
func (in *Installer) files(binary []byte) (required, extras []packaging.File) {
	required = packaging.Files(in.Prefix, binary, in.Manuals)
	if in.private() {
		outside := func(f packaging.File) bool { return !strings.HasPrefix(f.Path, in.Prefix+"/") }
		return slices.DeleteFunc(required, outside), nil
	}
	// Our packages don't list this link, because rpm can't replace a directory with a link.
	apiTools := packaging.File{Path: packaging.APIToolsPath, Target: packaging.SharedDir(in.Prefix)}
	if in.Packaged {
		// When AWS's rpm is removed, its scripts may delete our links and our unit, so treat those as extras to
		// restore.
		required = slices.DeleteFunc(required, func(f packaging.File) bool {
			return f.Target == "" && f.Path != packaging.UnitPath
		})
		return []packaging.File{apiTools}, slices.Concat(required, in.extras())
	}
	return append(required, apiTools), in.extras()
}

func (in *Installer) extras() []packaging.File {
	script := packaging.SharedInitScript(in.Prefix)
	extras := []packaging.File{
		{Path: packaging.InitScriptPath, Target: script}, {Path: packaging.RedHatInitScriptPath, Target: script},
	}
	if in.Prefix != "/usr/local" { // where pip puts AWS's helpers, and so where templates look
		extras = append(extras, packaging.Links("/usr/local/bin", in.Prefix)...)
	}
	return extras
}

// Install installs or upgrades the helpers, and restarts a running cfn-hup. Files that are in the way are renamed, for
// [Installer.Uninstall] to restore.
func (in *Installer) Install(ctx context.Context) error {
	if err := in.check(); err != nil {
		return err
	}
	binary, err := in.binary()
	if err != nil {
		return err
	}
	_, err = os.Lstat(filepath.Join(in.Root, in.Prefix, "bin", packaging.ProgramName))
	upgrade := err == nil
	before := in.findReplaced()
	stage := atomicfile.NewStage("")
	defer stage.Close()
	required, extras := in.files(binary)
	for _, f := range required {
		if err := in.put(stage, f, upgrade); err != nil {
			return err
		}
	}
	for _, f := range extras {
		if f.Path == packaging.InitScriptPath && !in.wantsInitScript() ||
			f.Path == packaging.RedHatInitScriptPath && !before.script {
			continue
		}
		if _, err := os.Lstat(filepath.Join(in.Root, f.Path)); err != nil {
			if err := in.put(stage, f, upgrade); err != nil {
				in.Runner.Log.Warn(err)
			}
		} else if !in.isOurLink(f) && filepath.Base(f.Target) == packaging.ProgramName {
			in.Runner.Log.Warnf("%s is another program, and is left as it is", f.Path)
		}
	}
	return in.takeOver(ctx, before)
}

// binary returns the content of the running executable. For a package it returns nothing: the package has installed the
// file, and images are often built in a chroot without /proc, where it can't be found.
func (in *Installer) binary() ([]byte, error) {
	if in.Packaged {
		return []byte{}, nil
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	return os.ReadFile(self)
}

func (in *Installer) wantsInitScript() bool {
	// Templates for systemd hosts make this link themselves, and fail if it exists. Templates for Amazon Linux expect
	// the package to provide it.
	if in.live() && systemd.Booted() && (!in.Packaged || !in.isAmazonLinux()) {
		return false
	}
	// Never create the directory: on RHEL 9 and later, the chkconfig package can't be installed if it exists.
	info, err := os.Stat(filepath.Join(in.Root, filepath.Dir(packaging.InitScriptPath)))
	return err == nil && info.IsDir()
}

// resolve returns the real location of path below the root. It returns an error if a symlink leads out of the root.
func (in *Installer) resolve(path string) (string, error) {
	dir, rest := filepath.Join(in.Root, filepath.Dir(path)), filepath.Base(path)
	for dir != in.Root {
		if resolved, err := filepath.EvalSymlinks(dir); err == nil {
			if inside, _ := filepath.Rel(in.Root, resolved); !filepath.IsLocal(inside) {
				return "", fmt.Errorf("%s leads out of %s", dir, in.Root)
			}
			return filepath.Join(resolved, rest), nil
		}
		rest = filepath.Join(filepath.Base(dir), rest)
		dir = filepath.Dir(dir)
	}
	return filepath.Join(dir, rest), nil
}

func (in *Installer) isOurLink(f packaging.File) bool {
	target, err := os.Readlink(filepath.Join(in.Root, f.Path))
	ours := filepath.Base(target) == packaging.ProgramName ||
		strings.HasSuffix(target, packaging.ProgramName+"/init.d/cfn-hup")
	return err == nil && f.Target != "" && ours
}

func (in *Installer) put(stage *atomicfile.Stage, f packaging.File, upgrade bool) error {
	path, err := in.resolve(f.Path)
	if err != nil {
		return err
	}
	if err := makeDirs(filepath.Dir(path)); err != nil {
		return err
	}
	_, err = os.Lstat(path)
	exists := err == nil
	switch {
	case exists && upgrade && f.Path == packaging.UnitPath && !hasOurSignature(path):
		return nil // a template has written its own
	case exists && !in.isOurLink(f) && (f.Target != "" || !upgrade):
		if err := os.Rename(path, path+asideSuffix); err != nil {
			return err
		}
	}
	if f.Target == "" {
		return stage.WriteFile(path, f.Content, f.Mode)
	}
	// A relative link also works from outside the root.
	target, err := in.resolve(f.Target)
	if err == nil {
		target, err = filepath.Rel(filepath.Dir(path), target)
	}
	if err != nil {
		return err
	}
	temp := stage.TempName(filepath.Dir(path))
	err = os.Symlink(target, temp)
	if err == nil {
		err = os.Rename(temp, path)
	}
	return atomicfile.WrapPathError(path, err)
}

// makeDirs is os.MkdirAll with mode 0755 regardless of the umask, which hardened images set to 077.
func makeDirs(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := makeDirs(filepath.Dir(dir)); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o755); err != nil {
		return err
	}
	return os.Chmod(dir, 0o755)
}

// hasOurSignature reports whether a file contains the text that marks it as ours.
func hasOurSignature(path string) bool {
	content, _ := os.ReadFile(path) // what can't be read isn't ours
	return bytes.Contains(content, []byte(packaging.Signature))
}

// Uninstall stops cfn-hup, removes what [Installer.Install] added, and restores the files that Install moved aside.
func (in *Installer) Uninstall(ctx context.Context) error {
	if err := in.check(); err != nil {
		return err
	}
	if _, err := os.Lstat(filepath.Join(in.Root, in.Prefix, "bin", packaging.ProgramName)); err != nil {
		return fmt.Errorf("nothing is installed under %s", filepath.Join(in.Root, in.Prefix))
	}
	required, extras := in.files(nil)
	if in.Packaged {
		extras = in.extras()
	}
	if !in.private() {
		if in.live() {
			in.stopHup(ctx)
		}
		in.removeBootLinks()
	}
	var errs []error
	// Remove the binary last, so that an interrupted uninstall can be run again.
	for _, f := range slices.Backward(slices.Concat(required, extras)) {
		errs = append(errs, in.remove(f))
	}
	if in.live() && !in.private() {
		in.systemctl(ctx, "daemon-reload")
	}
	return errors.Join(errs...)
}

func (in *Installer) remove(f packaging.File) error {
	path, err := in.resolve(f.Path)
	if err != nil {
		return nil //nolint:nilerr // nothing was installed there
	}
	if f.Target != "" && !in.isOurLink(f) || f.Path == packaging.UnitPath && !hasOurSignature(path) {
		return nil
	}
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.Rename(path+asideSuffix, path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	// Remove only directories that are clearly ours, and only if they are empty.
	isOurs := func(dir string) bool {
		dir = strings.TrimPrefix(dir, in.Root)
		return strings.Contains(dir, "share/"+packaging.ProgramName) || strings.Contains(dir, "opt/aws")
	}
	for dir := filepath.Dir(path); isOurs(dir); dir = filepath.Dir(dir) {
		_ = os.Remove(dir)
	}
	return nil
}

// removeBootLinks removes the links that start cfn-hup at boot, which would otherwise dangle.
func (in *Installer) removeBootLinks() {
	patterns := []string{packaging.WantedLinks}
	if in.isOurLink(in.extras()[0]) {
		patterns = append(patterns, "etc/rc?.d/[SK]??cfn-hup")
	}
	for _, pattern := range patterns {
		for _, link := range in.glob(pattern) {
			if path, err := in.resolve(link); err == nil {
				_ = os.Remove(path)
			}
		}
	}
}
