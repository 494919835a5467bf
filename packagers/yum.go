package packagers

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/internal/sys/proc"
)

// yum drives dnf 4 and 5, under either name, and Amazon Linux 2's yum 3.
type yum struct {
	Host
	tool string
	// program is the file that tool leads to, such as dnf-3 or dnf5.
	program string
}

func newYum(h Host) (Manager, error) {
	for _, tool := range []string{"yum", "dnf"} {
		if path, ok := proc.FindTool(tool); ok {
			resolved, _ := filepath.EvalSymlinks(path) // it was just found
			return yum{h, tool, filepath.Base(resolved)}, nil
		}
	}
	return nil, errors.New("this host has neither yum nor dnf")
}

func isGroup(p initconfig.Package) bool { return strings.HasPrefix(p.Name, "@") }

func (y yum) Missing(ctx context.Context, packages []initconfig.Package) ([]initconfig.Package, error) {
	missing, err := y.missingRPMs(ctx, packages)
	if err != nil || !slices.ContainsFunc(missing, isGroup) {
		return missing, err
	}
	installed := y.installedGroups(ctx)
	return keep(missing, func(p initconfig.Package) bool {
		return !isGroup(p) || !slices.Contains(installed, strings.ToLower(strings.TrimLeft(p.Name, "@^")))
	}), nil
}

// installedGroups returns the lower-case names and ids of the installed groups and environments.
// If the tool can't list them, as when it has no cache, the result is empty, and the groups are treated as missing.
func (y yum) installedGroups(ctx context.Context) []string {
	if y.program != "dnf5" {
		listing, _ := y.Runner.Query(ctx, y.tool, "--cacheonly", "group", "list", "installed", "hidden", "ids")
		return parseGroupList(strings.ToLower(listing))
	}
	groups, _ := y.Runner.Query(ctx, y.tool, "--disable-repo=*", "group", "list", "--installed", "--hidden")
	environments, _ := y.Runner.Query(ctx, y.tool, "--disable-repo=*", "environment", "list", "--installed")
	return parseGroupTable(strings.ToLower(groups + environments))
}

// parseGroupList reads the names and ids from indented lines of the form "Name (id)".
func parseGroupList(listing string) []string {
	var groups []string
	for line := range strings.Lines(listing) {
		if line[0] != ' ' {
			continue
		}
		entry := strings.TrimSpace(line)
		groups = append(groups, entry)
		if i := strings.LastIndex(entry, " ("); i >= 0 {
			groups = append(groups, entry[:i], strings.TrimSuffix(entry[i+2:], ")"))
		}
	}
	return groups
}

// parseGroupTable reads the installed ids from dnf5's columns ID, Name and Installed.
// It skips the names, which dnf5's install doesn't accept.
func parseGroupTable(table string) []string {
	var ids []string
	for line := range strings.Lines(table) {
		if columns := strings.Fields(line); len(columns) > 1 && columns[len(columns)-1] == "yes" {
			ids = append(ids, columns[0])
		}
	}
	return ids
}

func (y yum) Install(ctx context.Context, missing []initconfig.Package) error {
	specs := specsOf(missing, rpmSpec)
	refresh := func() error { return y.run(ctx, "clean", "expire-cache") }
	install := func() error {
		if !strings.HasPrefix(y.program, "dnf") {
			return y.installWithYum3(ctx, missing, refresh)
		}
		args := []string{"--setopt=strict=1", "install"}
		if y.claimRefresh() {
			args = append(args, "--refresh")
		}
		return y.run(ctx, append(args, specs...)...)
	}
	return cannotInstall(specs, y.withRefresh(ctx, install, refresh))
}

// claimRefresh returns true only for a run's first install, which must refresh the package lists.
// An image's cache counts as current for up to two days, and would give an old version without any error.
func (y yum) claimRefresh() bool {
	if y.StaleLists == nil || !*y.StaleLists {
		return false
	}
	*y.StaleLists = false
	return true
}

func (y yum) Installed(ctx context.Context) ([]Installed, error) { return y.listRPMs(ctx) }

func (y yum) Revert(ctx context.Context, changes []Change) error {
	return y.Install(ctx, pinnedRPMs(lostVersions(changes)))
}

func (y yum) run(ctx context.Context, args ...string) error {
	args = append([]string{y.tool, "-y", "--setopt=exit_on_lock=1"}, args...)
	return y.runLocked(ctx, rpmLocks(), proc.Tool(args...))
}

// installWithYum3 works around two quirks of yum 3: its install never downgrades, and it exits 0 after skipping a name
// that it doesn't know.
func (y yum) installWithYum3(ctx context.Context, missing []initconfig.Package, refresh func() error) error {
	if y.claimRefresh() { // it has no --refresh
		if err := y.tolerateRefreshError(ctx, refresh()); err != nil {
			return err
		}
	}
	db, err := y.installedRPMs(ctx)
	if err != nil {
		return err
	}
	older := specsOf(keep(missing, db.hasNewer), rpmSpec)
	newer := specsOf(keep(missing, func(p initconfig.Package) bool { return !db.hasNewer(p) }), rpmSpec)
	for _, spec := range older { // before anything is installed
		if err := y.run(ctx, "--showduplicates", "list", spec); err != nil {
			return fmt.Errorf("%s is not available: %w", spec, err)
		}
	}
	if len(newer) > 0 {
		args := append([]string{"--setopt=skip_missing_names_on_install=0", "install"}, newer...)
		if err := y.run(ctx, args...); err != nil {
			return err
		}
	}
	if len(older) > 0 {
		if err := y.run(ctx, append([]string{"downgrade"}, older...)...); err != nil {
			return err
		}
	}
	// Groups, files and comparisons can't be looked for by name afterwards.
	named := keep(missing, func(p initconfig.Package) bool { return !strings.ContainsAny(p.Name, "@/<=>") })
	skipped, err := y.missingRPMs(ctx, named)
	if err == nil && len(skipped) > 0 {
		err = fmt.Errorf("yum exited 0, but did not install %s", strings.Join(specsOf(skipped, rpmSpec), ", "))
	}
	return err
}
