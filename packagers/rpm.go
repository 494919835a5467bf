package packagers

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/internal/aws/fetch"
	"example.com/cfn-bootstrap/internal/sys/atomicfile"
	"example.com/cfn-bootstrap/internal/sys/proc"
	"example.com/cfn-bootstrap/internal/text/weburl"
)

// rpm installs package files. The rpm tool expands macros and wildcards in its arguments, so it is only given names
// that we generate, in a directory of our own.
type rpm struct {
	Host
	dir   string
	count int
	// files holds what Missing found to install.
	files []string
}

func isDownload(location string) bool {
	scheme, _, _ := strings.Cut(strings.ToLower(strings.TrimSpace(location)), "://")
	return weburl.Is(location) && slices.Contains([]string{"http", "https", "s3"}, scheme)
}

func (r *rpm) Missing(ctx context.Context, packages []initconfig.Package) ([]initconfig.Package, error) {
	var requests []fetch.Request
	for _, p := range packages {
		for _, location := range p.Versions {
			if isDownload(location.V) {
				requests = append(requests, fetch.Request{URL: location.V})
			}
		}
	}
	downloads := r.Fetch.Start(ctx, requests)
	defer downloads.Close()
	db, err := r.installedRPMs(ctx)
	if err != nil {
		return nil, err
	}
	if r.dir, err = r.TempDir(); err != nil {
		return nil, err
	}
	var missing []initconfig.Package
	for _, p := range packages {
		before := len(r.files)
		for _, location := range p.Versions {
			err := r.addFiles(ctx, location.V, downloads, db)
			switch {
			case err == nil:
			case r.Strict, ctx.Err() != nil, errors.Is(err, fetch.ErrChecksum), isDiskFull(err),
				!r.countsAsInstalled(p.Name, location.V, db):
				return nil, fmt.Errorf("%s: %w", p.Name, err)
			default:
				r.Log.Warnf("the rpm %s is installed, and stays as it is, since it can't be read now: %v", p.Name, err)
			}
		}
		if len(r.files) > before {
			missing = append(missing, p)
		}
	}
	return missing, nil
}

// addFiles adds each package file at location to r.files, unless exactly that version is installed.
func (r *rpm) addFiles(ctx context.Context, location string, downloads *fetch.Prefetcher, db rpmDatabase) error {
	files, err := r.obtain(ctx, location, downloads)
	if err != nil {
		return err
	}
	var given rpmDatabase
	for _, file := range files {
		output, err := r.Runner.Query(ctx, "rpm", "-qp", "--nosignature", "--nomanifest", "--qf", rpmFormat, file)
		found := parseRPMs(output)
		if err != nil || len(found) != 1 {
			return fmt.Errorf("%s is not an rpm package", weburl.Redact(location))
		}
		p := found[0]
		given = append(given, p)
		if !db.has(p.fullName()) {
			r.files = append(r.files, file)
		}
		r.cacheFile("rpm", p.name+"."+p.arch, file, cacheName(p.fullName()), db.hasCached)
	}
	r.noteSource(location, given)
	return nil
}

// cacheName is a package's file name in the cache.
func cacheName(fullName string) string { return url.PathEscape(fullName) + ".rpm" }

func (db rpmDatabase) hasCached(fileName string) bool {
	return slices.ContainsFunc(db, func(p rpmPackage) bool { return cacheName(p.fullName()) == fileName })
}

func (r *rpm) nextName() string {
	r.count++
	return filepath.Join(r.dir, fmt.Sprintf("%d.rpm", r.count))
}

func (r *rpm) obtain(ctx context.Context, location string, downloads *fetch.Prefetcher) ([]string, error) {
	switch {
	case isDownload(location):
		f, err := downloads.Next(ctx, nil)
		if err != nil {
			return nil, err
		}
		name := r.nextName()
		return []string{name}, saveAs(f, name)
	case strings.HasPrefix(location, "ftp://"): // rpm itself hands these to curl
		name := r.nextName()
		curl := proc.Tool("curl", "-fsS", "--globoff", "--speed-time", "60", "-o", name, "--url", location)
		return []string{name}, r.Runner.Run(ctx, curl)
	case weburl.Is(location) && !strings.HasPrefix(location, "file://"):
		return nil, fmt.Errorf("%s is not a kind of URL that can be downloaded", weburl.Redact(location))
	}
	path, err := filepath.Abs(strings.TrimPrefix(location, "file://"))
	if err != nil {
		return nil, err
	}
	paths := []string{path}
	if _, err := os.Stat(path); err != nil {
		paths, _ = filepath.Glob(path) // a bad pattern matches nothing
		if len(paths) == 0 {
			return nil, err
		}
	}
	names := make([]string, len(paths))
	for i, path := range paths {
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
			return nil, fmt.Errorf("%s is not a file", path)
		}
		names[i] = r.nextName()
		if err := os.Symlink(path, names[i]); err != nil {
			return nil, err
		}
	}
	return names, nil
}

// saveAs gives a download a name, and closes it.
func saveAs(download *os.File, name string) error {
	defer download.Close()
	named, err := atomicfile.Adopt(download, name, false)
	if err != nil {
		return err
	}
	return named.Close()
}

func (r *rpm) Install(ctx context.Context, missing []initconfig.Package) error {
	names := specsOf(missing, func(p initconfig.Package) string { return p.Name })
	return cannotInstall(names, r.upgrade(ctx, r.files))
}

func (r *rpm) upgrade(ctx context.Context, args []string) error {
	args = append([]string{"rpm", "-U", "--quiet", "--nosignature", "--nomanifest", "--replacepkgs"}, args...)
	return r.runLocked(ctx, rpmLocks(), proc.Tool(args...))
}

func (r *rpm) Installed(ctx context.Context) ([]Installed, error) { return r.listRPMs(ctx) }

// Revert implements [Reverter] with the cached files. If any is missing, it uses the host's repositories instead.
func (r *rpm) Revert(ctx context.Context, changes []Change) (err error) {
	if r.dir, err = r.TempDir(); err != nil {
		return err
	}
	args := []string{"--oldpackage"}
	for _, p := range lostVersions(changes) {
		version := p.Version[strings.IndexByte(p.Version, ':')+1:]
		want := cacheName(p.Name + "-" + version + "." + p.Arch)
		cached, found := r.cachedFile("rpm", func(fileName string) bool { return fileName == want })
		if !found {
			return r.revertFromRepository(ctx, changes)
		}
		args = append(args, r.nextName())
		if err := os.Symlink(cached, args[len(args)-1]); err != nil {
			return err
		}
	}
	return r.upgrade(ctx, args)
}

func (r *rpm) revertFromRepository(ctx context.Context, changes []Change) error {
	for _, name := range []string{"yum", "zypper"} {
		if manager, err := New(name, r.Host); err == nil {
			return manager.(Reverter).Revert(ctx, changes)
		}
	}
	return errors.New("there is no copy of its file, and the host has no repositories")
}
