package packagers

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/internal/sys/proc"
)

type apt struct {
	Host
	root string
	// unfinished is true if dpkg was interrupted, and left a package unconfigured.
	unfinished bool
}

// debFormat is the query format that parseDebs reads.
const debFormat = `${Package}\t${Architecture}\t${Status}\t${Version}\t${Provides}\n`

type deb struct {
	name, arch, status, version string
	provides                    []string
}

func parseDebs(output string) []deb {
	var debs []deb
	for line := range strings.Lines(output) {
		fields := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
		if len(fields) != 5 {
			continue
		}
		status := fields[2][strings.LastIndexByte(fields[2], ' ')+1:]
		d := deb{name: fields[0], arch: fields[1], status: status, version: fields[3]}
		for item := range strings.SplitSeq(fields[4], ", ") {
			name, _, _ := strings.Cut(item, " ")
			d.provides = append(d.provides, name)
		}
		debs = append(debs, d)
	}
	return debs
}

func aptSpec(p initconfig.Package) string {
	if version := lastVersion(p); version != "" {
		return p.Name + "=" + version
	}
	return p.Name
}

func (d deb) satisfies(spec string) bool {
	name, version, _ := strings.Cut(spec, "=")
	matches, _ := path.Match(version, d.version)
	named := name == d.name || name == d.name+":"+d.arch
	return d.status == "installed" && named && (matches || strings.HasPrefix(d.version, version))
}

func (d deb) isUnfinished() bool { return d.status == "unpacked" || d.status == "half-configured" }

func (a *apt) debs(ctx context.Context) ([]deb, error) {
	output, err := a.Runner.Query(ctx, "dpkg-query", "-W", "-f", debFormat)
	debs := parseDebs(output)
	a.unfinished = slices.ContainsFunc(debs, deb.isUnfinished)
	return debs, err
}

func (a *apt) Missing(ctx context.Context, packages []initconfig.Package) ([]initconfig.Package, error) {
	debs, err := a.debs(ctx)
	if err != nil {
		return nil, err
	}
	return keep(packages, func(p initconfig.Package) bool {
		if slices.ContainsFunc(debs, func(d deb) bool { return d.satisfies(aptSpec(p)) }) {
			return false
		}
		provided := slices.ContainsFunc(debs, func(d deb) bool {
			return d.status == "installed" && slices.Contains(d.provides, p.Name)
		})
		return !provided && !strings.ContainsAny(p.Name, "*/^") || a.wouldInstall(ctx, aptSpec(p))
	}), nil
}

// wouldInstall reports whether a simulated install of spec would install anything, or fails.
// Only apt can say what a virtual name, a pattern, a task or a file means.
func (a *apt) wouldInstall(ctx context.Context, spec string) bool {
	plan, err := a.Runner.Query(ctx,
		"apt-get", "-s", "-o", "APT::Cmd::Pattern-Only=true", "--no-upgrade", "install", "--", spec)
	return err != nil || strings.Contains(plan, "\nInst ")
}

func (a *apt) Install(ctx context.Context, missing []initconfig.Package) error {
	return a.install(ctx, specsOf(missing, aptSpec))
}

// Installed implements [Reverter].
// A package that dpkg has not finished with counts as a different version, since it may not work.
func (a *apt) Installed(ctx context.Context) ([]Installed, error) {
	debs, err := a.debs(ctx)
	var installed []Installed
	for _, d := range debs {
		switch d.status {
		case "not-installed", "config-files":
		case "unpacked", "half-configured", "half-installed":
			installed = append(installed, Installed{Name: d.name, Arch: d.arch, Version: d.version + unfinished})
		default:
			installed = append(installed, Installed{Name: d.name, Arch: d.arch, Version: d.version})
		}
	}
	return installed, err
}

// Revert implements [Reverter].
// It prefers the file in apt's cache, since Debian's and Ubuntu's repositories drop superseded versions.
func (a *apt) Revert(ctx context.Context, changes []Change) error {
	var specs []string
	for _, p := range lostVersions(changes) {
		version := strings.TrimSuffix(p.Version, unfinished)
		file := fmt.Sprintf("%s_%s_%s.deb", p.Name, strings.ReplaceAll(version, ":", "%3a"), p.Arch)
		spec := filepath.Join(a.root, "var/cache/apt/archives", file)
		if _, err := os.Stat(spec); err != nil {
			spec = strings.TrimSuffix(p.Name+":"+p.Arch, ":all") + "=" + version
		}
		specs = append(specs, spec)
	}
	return a.install(ctx, specs, "--no-remove")
}

func (a *apt) install(ctx context.Context, specs []string, options ...string) error {
	refresh := func() error { return a.get(ctx, "-o", "APT::Update::Error-Mode=any", "update") }
	install := func() error {
		if err := a.finishInterrupted(ctx); err != nil {
			return err
		}
		return a.get(ctx, slices.Concat(options, []string{
			"-o", "Dpkg::Options::=--force-confdef", "-o", "Dpkg::Options::=--force-confold",
			"-o", "APT::Cmd::Pattern-Only=true", "-o", "APT::Get::allow-downgrades=true", "install", "--",
		}, a.withFullVersions(ctx, specs))...)
	}
	if a.sourcesAreNewer() {
		if err := a.tolerateRefreshError(ctx, refresh()); err != nil {
			return cannotInstall(specs, err)
		}
	}
	return cannotInstall(specs, a.withRefresh(ctx, install, refresh))
}

func (a *apt) get(ctx context.Context, args ...string) error {
	command := []string{"apt-get", "-q", "-y", "-o", "Acquire::Retries=3", "-o", "Dpkg::Use-Pty=0"}
	return a.run(ctx, append(command, args...)...)
}

func (a *apt) run(ctx context.Context, args ...string) error {
	held := locks{
		"/var/lib/dpkg/lock-frontend", "/var/lib/dpkg/lock", "/var/lib/apt/lists/lock", "/var/cache/apt/archives/lock",
	}
	// Since Ubuntu 24.04, needrestart restarts services from apt's hook, and the one that we run in may be among them.
	return a.runLocked(ctx, held, proc.Tool(args...).WithEnv("DEBIAN_FRONTEND=noninteractive", "NEEDRESTART_SUSPEND=1"))
}

// finishInterrupted finishes an interrupted dpkg, without which apt refuses to work.
// A failure of dpkg is only a warning, since the install may supply what dpkg was missing.
func (a *apt) finishInterrupted(ctx context.Context) error {
	updates, _ := filepath.Glob(filepath.Join(a.root, "var/lib/dpkg/updates/[0-9]*")) // the pattern is valid
	if len(updates) == 0 && !a.unfinished {
		return nil
	}
	a.unfinished = false
	a.Log.Info("Finishing an interrupted dpkg")
	err := a.run(ctx, "dpkg", "--force-confdef", "--force-confold", "--configure", "-a")
	if proc.Status(err) > 0 {
		a.Log.Warnf("cannot finish an interrupted dpkg: %v", err)
		return nil
	}
	return err
}

// sourcesAreNewer reports whether a repository was added or changed since the last update.
func (a *apt) sourcesAreNewer() bool {
	newest := func(patterns ...string) (t time.Time) {
		for _, pattern := range patterns {
			paths, _ := filepath.Glob(filepath.Join(a.root, pattern)) // the patterns are valid
			for _, path := range paths {
				if info, err := os.Stat(path); err == nil && info.ModTime().After(t) {
					t = info.ModTime()
				}
			}
		}
		return t
	}
	sources := newest("etc/apt/sources.list*", "etc/apt/sources.list.d/*")
	return sources.After(newest("var/lib/apt/lists", "var/lib/apt/lists/partial"))
}

// withFullVersions completes versions such as 1.0, which apt would not match with 1.0-1.
func (a *apt) withFullVersions(ctx context.Context, specs []string) []string {
	var pinned []string
	for _, spec := range specs {
		if name, _, ok := strings.Cut(spec, "="); ok {
			pinned = append(pinned, name)
		}
	}
	if len(pinned) == 0 {
		return specs
	}
	// If this fails, the install will say why.
	table, _ := a.Runner.Query(ctx, append([]string{"apt-cache", "madison", "--"}, pinned...)...)
	full := make([]string, len(specs))
	for i, spec := range specs {
		full[i] = completeVersion(spec, table)
	}
	return full
}

// completeVersion completes the version in spec from table, the output of `apt-cache madison`, which lists the newest
// first. An exact match wins; otherwise the newest version that extends spec's does.
func completeVersion(spec, table string) string {
	name, version, pinned := strings.Cut(spec, "=")
	best := spec
	for _, line := range slices.Backward(strings.Split(table, "\n")) {
		columns := strings.Split(line, "|")
		if !pinned || len(columns) < 2 || strings.TrimSpace(columns[0]) != name {
			continue
		}
		rest, ok := strings.CutPrefix(strings.TrimSpace(columns[1]), version)
		if ok && rest == "" {
			return spec
		}
		if ok && (rest[0] < '0' || rest[0] > '9') {
			best = spec + rest
		}
	}
	return best
}
