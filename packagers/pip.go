package packagers

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/internal/aws/fetch"
	"example.com/cfn-bootstrap/internal/sys/proc"
	"example.com/cfn-bootstrap/internal/text/weburl"
)

type pip struct {
	Host
	command []string
}

func newPip(h Host) (Manager, error) {
	if need("pip3") == nil {
		return pip{h, []string{"pip3"}}, nil
	}
	if need("python3") == nil {
		return pip{h, []string{"python3", "-m", "pip"}}, nil
	}
	return nil, errors.New("this host has no pip3; add python3-pip to the yum or apt packages")
}

type distribution struct{ Name, Version string }

// canonical normalises a package name, as PEP 503 does for comparison.
func canonical(name string) string {
	isSeparator := func(r rune) bool { return r == '-' || r == '_' || r == '.' }
	return strings.Join(strings.FieldsFunc(strings.ToLower(name), isSeparator), "-")
}

func (d distribution) satisfies(p initconfig.Package) bool {
	version := lastVersion(p)
	if isDownload(version) { // the file's name is all that can be known without fetching it
		return d.isIn(path.Base(weburl.Redact(version)))
	}
	name := p.Name
	if version == "" {
		name, version, _ = strings.Cut(name, "==")
	}
	matches, _ := path.Match(version, d.Version)
	versionFits := version == "" || matches || withoutZeros(version) == withoutZeros(d.Version)
	return canonical(name) == canonical(d.Name) && versionFits
}

// isIn reports whether file, the name of a wheel or a source archive, has this distribution's name and version.
func (d distribution) isIn(file string) bool {
	file = strings.TrimSuffix(strings.TrimSuffix(file, ".tar.gz"), ".zip")
	if parts := strings.Split(file, "-"); strings.HasSuffix(file, ".whl") && len(parts) > 2 {
		file = parts[0] + "-" + parts[1]
	}
	return canonical(file) == canonical(d.Name+"-"+d.Version)
}

func withoutZeros(version string) string {
	for strings.HasSuffix(version, ".0") {
		version = strings.TrimSuffix(version, ".0")
	}
	return version
}

func (p pip) distributions(ctx context.Context) ([]distribution, error) {
	args := slices.Concat(p.command, []string{"list", "--format=json", "--disable-pip-version-check"})
	output, err := p.Runner.Query(ctx, args...)
	if err != nil {
		return nil, fmt.Errorf("cannot list Python's packages; is python3-pip installed? %w", err)
	}
	var installed []distribution
	if err := json.NewDecoder(strings.NewReader(output)).Decode(&installed); err != nil {
		return nil, fmt.Errorf("cannot read pip's list of packages: %w", err)
	}
	return installed, nil
}

func (p pip) Missing(ctx context.Context, packages []initconfig.Package) ([]initconfig.Package, error) {
	installed, err := p.distributions(ctx)
	if err != nil {
		return nil, err
	}
	return keep(packages, func(want initconfig.Package) bool {
		return !slices.ContainsFunc(installed, func(d distribution) bool { return d.satisfies(want) })
	}), nil
}

func (p pip) Install(ctx context.Context, missing []initconfig.Package) error {
	var specs, names []string
	for _, want := range missing {
		spec := want.Name
		if version := lastVersion(want); version != "" && !isDownload(version) {
			spec += "==" + version
		} else if version != "" {
			spec = version
		}
		names = append(names, weburl.Redact(spec))
		if isDownload(spec) {
			var err error
			if spec, err = p.download(ctx, want.Name, spec); err != nil {
				return err
			}
		}
		specs = append(specs, spec)
	}
	return p.install(ctx, names, append([]string{"--"}, specs...))
}

func (p pip) Installed(ctx context.Context) ([]Installed, error) {
	distributions, err := p.distributions(ctx)
	if err != nil {
		return nil, err
	}
	// Only this listing tells where a package came from, as "name @ URL".
	frozen, err := p.Runner.Query(ctx, slices.Concat(p.command, []string{"freeze", "--all"})...)
	fromFile := map[string]bool{}
	for line := range strings.Lines(frozen) {
		if name, _, found := strings.Cut(line, " @ "); found {
			fromFile[canonical(name)] = true
		}
	}
	var installed []Installed
	for _, d := range distributions {
		name := canonical(d.Name)
		installed = append(installed, Installed{Name: name, Version: d.Version, FromFile: fromFile[name]})
	}
	return installed, err
}

func (p pip) Revert(ctx context.Context, changes []Change) error {
	var specs, names []string
	for _, lost := range lostVersions(changes) {
		name := lost.Name + "==" + lost.Version
		spec, cached := p.cachedFile("python", distribution{lost.Name, lost.Version}.isIn)
		if !cached && lost.FromFile {
			return fmt.Errorf("%s came from a file or URL, of which there is no copy", name)
		}
		specs = append(specs, cmp.Or(spec, name))
		names = append(names, name)
	}
	return p.install(ctx, names, append([]string{"--no-deps", "--"}, specs...))
}

// install runs pip install with args. names lists the packages for an error message.
func (p pip) install(ctx context.Context, names, args []string) error {
	args = slices.Concat(p.command, []string{"install", "--disable-pip-version-check"}, args)
	// Use the variable, since older versions of pip refuse --break-system-packages.
	install := proc.Tool(args...).WithEnv("PIP_BREAK_SYSTEM_PACKAGES=1", "PIP_NO_INPUT=1")
	return cannotInstall(names, p.Runner.Run(ctx, install))
}

// download fetches a package, and returns a file: URL for pip. pip itself would log the URL's query, and can't sign
// requests to S3.
func (p pip) download(ctx context.Context, entry, address string) (string, error) {
	u, err := weburl.Parse(address)
	if err != nil {
		return "", err
	}
	dir, err := p.TempDir()
	if err != nil {
		return "", err
	}
	f, err := p.Fetch.Get(ctx, fetch.Request{URL: address})
	if err != nil {
		return "", err
	}
	name := path.Base(u.Path)
	if path.Ext(name) == "" || strings.Trim(name, ".") == "" {
		name = "package"
	}
	file := filepath.Join(dir, name)
	local := url.URL{Scheme: "file", Path: path.Join("/", filepath.ToSlash(file)), Fragment: u.Fragment}
	if err := saveAs(f, file); err != nil {
		return "", err
	}
	if p.Cache != "" {
		installed, _ := p.distributions(ctx) // Missing has just listed them
		p.cacheFile("python", entry, file, name, func(cached string) bool {
			return slices.ContainsFunc(installed, func(d distribution) bool { return d.isIn(cached) })
		})
	}
	return local.String(), nil
}
