package packagers

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/internal/sys/proc"
)

type gem struct{ Host }

// parseGems reads lines such as "json (2.7.1 x86_64-linux, default: 2.6.1)" into each gem's versions.
func parseGems(output string) map[string][]string {
	gems := map[string][]string{}
	for line := range strings.Lines(output) {
		name, versions, found := strings.Cut(strings.TrimSuffix(strings.TrimSpace(line), ")"), " (")
		if !found {
			continue
		}
		for entry := range strings.SplitSeq(versions, ", ") {
			version, _, _ := strings.Cut(strings.TrimPrefix(entry, "default: "), " ")
			gems[name] = append(gems[name], withoutZeros(version))
		}
	}
	return gems
}

func (g gem) Missing(ctx context.Context, packages []initconfig.Package) ([]initconfig.Package, error) {
	output, err := g.Runner.Query(ctx, "gem", "list", "--local")
	if err != nil {
		return nil, err
	}
	installed := parseGems(output)
	var missing []initconfig.Package
	for _, p := range packages {
		p.Versions = slices.DeleteFunc(slices.Clone(p.Versions), func(version initconfig.Value[string]) bool {
			return slices.Contains(installed[p.Name], withoutZeros(version.V))
		})
		if len(p.Versions) > 0 || installed[p.Name] == nil {
			missing = append(missing, p)
		}
	}
	return missing, nil
}

func (g gem) Installed(ctx context.Context) ([]Installed, error) {
	output, err := g.Runner.Query(ctx, "gem", "list", "--local")
	var installed []Installed
	for name, versions := range parseGems(output) {
		for _, version := range versions {
			installed = append(installed, Installed{Name: name, Version: version})
		}
	}
	return installed, err
}

// Revert implements [Reverter] by removing the versions that were added.
// The earlier versions are still installed, but Ruby loads the highest.
func (g gem) Revert(ctx context.Context, changes []Change) error {
	for _, c := range changes {
		for _, p := range without(c.After, c.Before) {
			uninstall := proc.Tool("gem", "uninstall", "--abort-on-dependent", "--version", "= "+p.Version, p.Name)
			if err := g.Runner.Run(ctx, uninstall); err != nil {
				return fmt.Errorf("cannot remove %s %s: %w", p.Name, p.Version, err)
			}
		}
	}
	return nil
}

// Install implements [Manager]. It installs one gem at a time, since gem continues past a name that it doesn't know.
func (g gem) Install(ctx context.Context, missing []initconfig.Package) error {
	for _, p := range missing {
		args := []string{"gem", "install", "--no-document", p.Name}
		if len(p.Versions) == 0 {
			if err := g.Runner.Run(ctx, proc.Tool(args...)); err != nil {
				return cannotInstall([]string{p.Name}, err)
			}
		}
		for _, version := range p.Versions {
			if err := g.Runner.Run(ctx, proc.Tool(append(args, "--version", "= "+version.V)...)); err != nil {
				return cannotInstall([]string{p.Name + " " + version.V}, err)
			}
		}
	}
	return nil
}
