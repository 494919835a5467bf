// Package packagers installs packages through the host's package managers.
package packagers

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sirupsen/logrus"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/internal/engine/fetch"
	"example.com/cfn-bootstrap/internal/state"
	"example.com/cfn-bootstrap/internal/state/stored"
	"example.com/cfn-bootstrap/internal/sys/proc"
)

// Manager is one package manager.
type Manager interface {
	// Missing returns those of the packages that aren't installed as asked.
	// It changes nothing, and touches no repository.
	Missing(ctx context.Context, packages []initconfig.Package) ([]initconfig.Package, error)
	// Install installs what Missing returned.
	Install(ctx context.Context, missing []initconfig.Package) error
}

// Host is what the managers work with.
type Host struct {
	Runner *proc.Runner
	Fetch  *fetch.Client
	Log    logrus.FieldLogger
	// TempDir makes a private directory on disk, which lasts until the run ends.
	TempDir func() (string, error)
	// Cache, if set, is a directory for the packages that come as files, from which a rollback can install them again.
	Cache string
	// RPMSources, if set, remembers which packages each rpm's location has given.
	RPMSources *stored.Table[state.RPMSource]
	// Strict makes an rpm that can't be read an error, even if it is installed.
	Strict bool
	// StaleLists, if set, points to whether yum's lists have yet to be refreshed in this run.
	StaleLists *bool
}

// New returns the manager that has the given key under "packages".
func New(name string, h Host) (Manager, error) {
	switch name {
	case "msi":
		return newMSI(h)
	case "rpm":
		return &rpm{Host: h}, need("rpm")
	case "apt":
		return &apt{Host: h, root: "/"}, need("apt-get")
	case "yum":
		return newYum(h)
	case "zypper":
		return zypper{h}, need("zypper")
	case "python":
		return newPip(h)
	case "rubygems":
		return gem{h}, need("gem")
	}
	return nil, fmt.Errorf("there is no package manager %q", name)
}

func need(tool string) error {
	if _, ok := proc.FindTool(tool); !ok {
		return fmt.Errorf("this host has no %s", tool)
	}
	return nil
}

// lastVersion is the version to use where only one can be installed, or nothing for any.
func lastVersion(p initconfig.Package) string {
	if len(p.Versions) == 0 {
		return ""
	}
	return p.Versions[len(p.Versions)-1].V
}

// keep returns the packages that pass the test.
func keep(packages []initconfig.Package, test func(initconfig.Package) bool) []initconfig.Package {
	return slices.DeleteFunc(slices.Clone(packages), func(p initconfig.Package) bool { return !test(p) })
}

func specsOf(packages []initconfig.Package, spec func(initconfig.Package) string) []string {
	specs := make([]string, len(packages))
	for i, p := range packages {
		specs[i] = spec(p)
	}
	return specs
}

func cannotInstall(specs []string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot install %s: %w", strings.Join(specs, ", "), err)
}

// withRefresh tries install, and if that fails, once more with fresh lists:
// they are empty or stale on a new image, and an earlier step may have added to a repository.
func (h Host) withRefresh(ctx context.Context, install, refresh func() error) error {
	err := install()
	if err == nil || ctx.Err() != nil || errors.Is(err, errLocked) {
		return err
	}
	h.Log.Infof("%v; refreshing the package lists and trying again", err)
	if err := h.warnOfRefresh(ctx, refresh()); err != nil {
		return err
	}
	return install()
}

// warnOfRefresh turns a failed refresh into a warning, since the dead repository may not be one that is needed.
func (h Host) warnOfRefresh(ctx context.Context, err error) error {
	if err == nil || ctx.Err() != nil || errors.Is(err, errLocked) {
		return err
	}
	h.Log.Warn("cannot refresh all the package lists: " + proc.Describe(err))
	return nil
}
