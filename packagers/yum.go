package packagers

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/internal/proc"
)

// yum drives dnf, under either name, and Amazon Linux 2's yum 3.
type yum struct {
	Host
	tool  string
	isDNF bool
}

func newYum(h Host) (Manager, error) {
	for _, tool := range []string{"yum", "dnf"} {
		if path, ok := proc.FindTool(tool); ok {
			resolved, _ := filepath.EvalSymlinks(path) // it was just found
			return yum{h, tool, strings.HasPrefix(filepath.Base(resolved), "dnf")}, nil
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
	// Without a cache this fails, and then the install decides.
	listing, _ := y.Runner.Query(ctx, y.tool, "--cacheonly", "group", "list", "installed", "hidden", "ids")
	return keep(missing, func(p initconfig.Package) bool { return !isGroup(p) || !listsGroup(listing, p.Name) }), nil
}

// listsGroup looks for a group among indented lines of the form "Name (id)".
func listsGroup(listing, group string) bool {
	group = strings.ToLower(strings.TrimLeft(group, "@^"))
	for line := range strings.Lines(strings.ToLower(listing)) {
		entry := strings.TrimSpace(line)
		if line[0] == ' ' && (entry == group || strings.HasPrefix(entry, group+" (") || strings.HasSuffix(entry, "("+group+")")) {
			return true
		}
	}
	return false
}

func (y yum) Install(ctx context.Context, missing []initconfig.Package) error {
	install := func() error {
		return y.run(ctx, append([]string{"--setopt=strict=1", "install"}, specsOf(missing, rpmSpec)...)...)
	}
	if !y.isDNF {
		install = func() error { return y.installWithYum3(ctx, missing) }
	}
	return cannotInstall(specsOf(missing, rpmSpec), y.withRefresh(ctx, install, func() error { return y.run(ctx, "clean", "expire-cache") }))
}

func (y yum) run(ctx context.Context, args ...string) error {
	return y.runLocked(ctx, rpmLocks(), proc.Tool(append([]string{y.tool, "-y", "--setopt=exit_on_lock=1"}, args...)...))
}

// installWithYum3 makes up for two habits of yum 3: install never downgrades, and it exits 0 after skipping a name that it doesn't know.
func (y yum) installWithYum3(ctx context.Context, missing []initconfig.Package) error {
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
		if err := y.run(ctx, append([]string{"--setopt=skip_missing_names_on_install=0", "install"}, newer...)...); err != nil {
			return err
		}
	}
	if len(older) > 0 {
		if err := y.run(ctx, append([]string{"downgrade"}, older...)...); err != nil {
			return err
		}
	}
	// Groups, files and comparisons can't be looked for by name afterwards.
	skipped, err := y.missingRPMs(ctx, keep(missing, func(p initconfig.Package) bool { return !strings.ContainsAny(p.Name, "@/<=>") }))
	if err == nil && len(skipped) > 0 {
		err = fmt.Errorf("yum exited 0, but did not install %s", strings.Join(specsOf(skipped, rpmSpec), ", "))
	}
	return err
}
