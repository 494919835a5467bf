package packagers

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"
	"unicode"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/internal/sys/proc"
)

// rpmLocks returns the lock files of rpm, and of every tool built on it.
func rpmLocks() locks {
	return locks{
		"/var/lib/rpm/.rpm.lock", "/usr/lib/sysimage/rpm/.rpm.lock", "/var/run/yum.pid", "/var/run/zypp.pid",
		"/var/lib/dnf/rpmdb_lock.pid", "/var/cache/dnf/metadata_lock.pid", "/var/cache/dnf/download_lock.pid",
		"/run/dnf/rpmtransaction.lock", "/var/lib/dnf/system-repo.lock", // dnf5's
	}
}

// rpmFormat is the query format that parseRPMs reads.
const rpmFormat = `%{NAME} %{EPOCHNUM} %{VERSION} %{RELEASE} %{ARCH}[ %{PROVIDENAME}]\n`

type rpmPackage struct {
	name, epoch, version, release, arch string
	provides                            []string
}

type rpmDatabase []rpmPackage

func parseRPMs(output string) rpmDatabase {
	var db rpmDatabase
	for line := range strings.Lines(output) {
		if f := strings.Fields(line); len(f) >= 5 {
			db = append(db, rpmPackage{f[0], f[1], f[2], f[3], f[4], f[5:]})
		}
	}
	return db
}

func (h Host) installedRPMs(ctx context.Context) (rpmDatabase, error) {
	output, err := h.Runner.Query(ctx, "rpm", "-qa", "--nodigest", "--nosignature", "--qf", rpmFormat)
	return parseRPMs(output), err
}

// fullName names exactly one build of a package.
func (p rpmPackage) fullName() string {
	return p.name + "-" + p.version + "-" + p.release + "." + p.arch
}

func (p rpmPackage) fullVersion() string { return p.epoch + ":" + p.version + "-" + p.release }

// listRPMs implements [Reverter.Installed] for rpm, yum and zypper.
func (h Host) listRPMs(ctx context.Context) ([]Installed, error) {
	db, err := h.installedRPMs(ctx)
	var installed []Installed
	for _, p := range db {
		if p.name == "gpg-pubkey" { // a repository's key
			continue
		}
		coexists := slices.ContainsFunc(p.provides, func(capability string) bool {
			return capability == "kernel" || capability == "multiversion(kernel)" ||
				strings.HasPrefix(capability, "installonlypkg(")
		})
		version := strings.TrimPrefix(p.fullVersion(), "0:")
		installed = append(installed, Installed{Name: p.name, Arch: p.arch, Version: version, Coexists: coexists})
	}
	return installed, err
}

// pinnedRPMs returns the entries with which yum and zypper install exactly these versions.
func pinnedRPMs(versions []Installed) []initconfig.Package {
	var packages []initconfig.Package
	for _, p := range versions {
		name := p.Name
		if isKnownArch("." + p.Arch) {
			name += "." + p.Arch
		}
		packages = append(packages, pinned(name, p.Version))
	}
	return packages
}

func isKnownArch(suffix string) bool {
	return slices.Contains([]string{".noarch", ".x86_64", ".aarch64", ".i686"}, suffix)
}

// matches reports whether spec, which may have wildcards, is one of the ways in which yum lets p be named.
func (p rpmPackage) matches(spec string) bool {
	literal, _, _ := strings.Cut(spec, "*")
	if !strings.HasPrefix(spec, p.name) && !strings.HasPrefix(p.name, literal) && !strings.ContainsAny(spec, ":?[") {
		return false
	}
	forms := []string{p.name, p.epoch + ":" + p.name + "-" + p.version + "-" + p.release}
	for _, version := range []string{p.version, p.epoch + ":" + p.version} {
		forms = append(forms, p.name+"-"+version, p.name+"-"+version+"-"+p.release)
	}
	return slices.ContainsFunc(forms, func(form string) bool {
		plain, _ := path.Match(spec, form) // a bad pattern matches nothing
		withArch, _ := path.Match(spec, form+"."+p.arch)
		return plain || withArch
	})
}

// has reports whether spec names an installed package, or a capability of one.
func (db rpmDatabase) has(spec string) bool {
	return slices.ContainsFunc(db, func(p rpmPackage) bool {
		return p.matches(spec) || slices.Contains(p.provides, spec)
	})
}

// hasNewer reports whether installing want would be a downgrade.
func (db rpmDatabase) hasNewer(want initconfig.Package) bool {
	version := highestVersion(want)
	return version != "" && slices.ContainsFunc(db, func(p rpmPackage) bool {
		have := p.version + "-" + p.release
		if strings.Contains(version, ":") {
			have = p.epoch + ":" + have
		}
		return (p.name == want.Name || p.name+"."+p.arch == want.Name) && compareVersions(have, version) > 0
	})
}

// missingRPMs implements [Manager.Missing] for yum and zypper.
func (h Host) missingRPMs(ctx context.Context, packages []initconfig.Package) ([]initconfig.Package, error) {
	db, err := h.installedRPMs(ctx)
	if err != nil {
		return nil, err
	}
	return keep(packages, func(p initconfig.Package) bool {
		if !strings.HasPrefix(p.Name, "/") || strings.Contains(p.Name, "%") {
			return !db.has(rpmSpec(p))
		}
		_, err := h.Runner.Query(ctx, "rpm", "-q", "--whatprovides", "--", p.Name) // files aren't in the list
		return proc.Status(err) != 0
	}), nil
}

// rpmSpec returns name-version, with any architecture moved to the end where it belongs.
func rpmSpec(p initconfig.Package) string {
	version := highestVersion(p)
	if version == "" {
		return p.Name
	}
	if arch := path.Ext(p.Name); isKnownArch(arch) {
		if !strings.Contains(version, "-") {
			version += "-*"
		}
		return strings.TrimSuffix(p.Name, arch) + "-" + version + arch
	}
	return p.Name + "-" + version
}

func highestVersion(p initconfig.Package) string {
	if len(p.Versions) == 0 {
		return ""
	}
	return slices.MaxFunc(p.Versions, func(a, b initconfig.Value[string]) int { return compareVersions(a.V, b.V) }).V
}

// compareVersions orders [epoch:]version[-release] as rpm does.
func compareVersions(a, b string) int {
	split := func(s string) (epoch, version, release string) {
		epoch, rest, found := strings.Cut(s, ":")
		if !found {
			epoch, rest = "0", s
		}
		version, release, _ = strings.Cut(rest, "-")
		return epoch, version, release
	}
	aEpoch, aVersion, aRelease := split(a)
	bEpoch, bVersion, bRelease := split(b)
	return cmp.Or(comparePart(aEpoch, bEpoch), comparePart(aVersion, bVersion), comparePart(aRelease, bRelease))
}

// The kinds of segment in a version, from oldest to newest.
const (
	segmentTilde = iota
	segmentEnd
	segmentCaret
	segmentLetters
	segmentDigits
)

func comparePart(a, b string) int {
	for {
		aKind, aText, aRest := nextSegment(a)
		bKind, bText, bRest := nextSegment(b)
		order := cmp.Compare(aKind, bKind)
		if order == 0 && aKind == segmentDigits {
			order = cmp.Compare(len(aText), len(bText))
		}
		order = cmp.Or(order, strings.Compare(aText, bText))
		if order != 0 || aKind == segmentEnd {
			return order
		}
		a, b = aRest, bRest
	}
}

func nextSegment(s string) (kind int, text, rest string) {
	s = strings.TrimLeftFunc(s, func(r rune) bool {
		return !unicode.IsLetter(r) && !strings.ContainsRune("0123456789~^", r)
	})
	switch {
	case s == "":
		return segmentEnd, "", ""
	case s[0] == '~':
		return segmentTilde, "", s[1:]
	case s[0] == '^':
		return segmentCaret, "", s[1:]
	}
	if rest := strings.TrimLeft(s, "0123456789"); rest != s {
		return segmentDigits, strings.TrimLeft(s[:len(s)-len(rest)], "0"), rest
	}
	rest = strings.TrimLeftFunc(s, unicode.IsLetter)
	return segmentLetters, s[:len(s)-len(rest)], rest
}
