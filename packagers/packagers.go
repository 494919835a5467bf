// Package packagers installs packages through the host's package managers, and reverts them for a rollback.
// Start at [New], [Manager] and [Reverter]; each package manager has a file of its own.
package packagers

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sirupsen/logrus"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/internal/aws/fetch"
	"example.com/cfn-bootstrap/internal/state"
	"example.com/cfn-bootstrap/internal/state/stored"
	"example.com/cfn-bootstrap/internal/sys/proc"
)

// Manager is one package manager.
type Manager interface {
	// Missing returns the packages that are not installed, or not in the requested version.
	// It changes nothing, and contacts no repository, but may download a package that is given by URL.
	Missing(ctx context.Context, packages []initconfig.Package) ([]initconfig.Package, error)
	// Install installs the packages that Missing, called on the same Manager, has returned.
	Install(ctx context.Context, missing []initconfig.Package) error
}

// Host holds the managers' dependencies and options.
type Host struct {
	Runner *proc.Runner
	Fetch  *fetch.Client
	Log    logrus.FieldLogger
	// TempDir makes a private directory on disk, which lasts until the run ends.
	TempDir func() (string, error)
	// Cache is the directory for copies of package files, from which a rollback can reinstall them.
	// Empty means that no copies are kept.
	Cache string
	// RPMSources records which packages were found at each rpm's path or URL. Nil means that no records are kept.
	RPMSources *stored.Table[state.RPMSource]
	// Strict makes an rpm that can't be read an error, even if it is installed.
	Strict bool
	// StaleLists points to a flag that is true until yum's package lists have been refreshed in this run.
	// The first install refreshes them and clears the flag. Nil means that they are refreshed only after a failure.
	StaleLists *bool
}

// New returns the manager for a key under "packages", such as "yum".
// It returns an error if the key is unknown, or the host lacks the manager's tool.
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

// lastVersion returns the last of p's versions, for managers that can install only one. It returns "" if any will do.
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

// withRefresh calls install. If that fails, it refreshes the package lists and tries once more.
// The lists are empty or stale on a new image, and an earlier step may have added to a repository.
func (h Host) withRefresh(ctx context.Context, install, refresh func() error) error {
	err := install()
	if err == nil || ctx.Err() != nil || errors.Is(err, errLocked) {
		return err
	}
	h.Log.Infof("%v; refreshing the package lists and trying again", err)
	if err := h.tolerateRefreshError(ctx, refresh()); err != nil {
		return err
	}
	return install()
}

// tolerateRefreshError logs a failed refresh as a warning and returns nil, since the broken repository may not be
// needed. It still returns the error if ctx has ended or the package database is locked.
func (h Host) tolerateRefreshError(ctx context.Context, err error) error {
	if err == nil || ctx.Err() != nil || errors.Is(err, errLocked) {
		return err
	}
	h.Log.Warn("cannot refresh all the package lists: " + proc.Describe(err))
	return nil
}
