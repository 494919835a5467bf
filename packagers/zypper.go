package packagers

import (
	"context"
	"slices"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/internal/sys/proc"
)

type zypper struct{ Host }

func (z zypper) Missing(ctx context.Context, packages []initconfig.Package) ([]initconfig.Package, error) {
	return z.missingRPMs(ctx, packages)
}

func (z zypper) Install(ctx context.Context, missing []initconfig.Package) error {
	db, err := z.installedRPMs(ctx)
	if err != nil {
		return err
	}
	// Without --oldpackage, a downgrade exits 0 and does nothing.
	args := []string{"install", "--oldpackage"}
	if slices.ContainsFunc(missing, db.hasNewer) {
		args = append(args, "--force-resolution")
	}
	return z.install(ctx, args, specsOf(missing, rpmSpec))
}

func (z zypper) Installed(ctx context.Context) ([]Installed, error) { return z.listRPMs(ctx) }

// Revert implements [Reverter]. It doesn't use --force-resolution, which could remove other packages.
func (z zypper) Revert(ctx context.Context, changes []Change) error {
	var specs []string
	for _, p := range lostVersions(changes) {
		specs = append(specs, p.Name+"."+p.Arch+"="+p.Version)
	}
	return z.install(ctx, []string{"install", "--oldpackage", "--no-force-resolution"}, specs)
}

func (z zypper) install(ctx context.Context, args, specs []string) error {
	install := func() error { return z.run(ctx, append(args, specs...)...) }
	return cannotInstall(specs, z.withRefresh(ctx, install, func() error { return z.run(ctx, "refresh") }))
}

func (z zypper) run(ctx context.Context, args ...string) error {
	err := z.runLocked(ctx, rpmLocks(), proc.Tool(append([]string{"zypper", "--non-interactive"}, args...)...))
	const rebootNeeded, restartNeeded, repositorySkipped = 102, 103, 106
	if slices.Contains([]int{rebootNeeded, restartNeeded, repositorySkipped}, proc.Status(err)) {
		z.Log.Warnf("%v, which is a notice and not a failure", err)
		return nil
	}
	return err
}
