package initconfig

import (
	"slices"
	"strings"

	"example.com/cfn-bootstrap/internal/text/weburl"
)

func (t Target) parsePackages(section value) []Packages {
	managers := t.packageManagers()
	var lists []Packages
	for _, v := range section.entries() {
		if !t.hasManager(v, "package manager", Target.packageManagers) {
			continue
		}
		list := parseEach(v.entries(), func(p value) Package { return parsePackage(v.entry.Name, p) })
		if len(list) > 0 {
			lists = append(lists, Packages{v.entry, list})
		}
	}
	slices.SortFunc(lists, func(a, b Packages) int {
		return slices.Index(managers, a.Name) - slices.Index(managers, b.Name)
	})
	return lists
}

func parsePackage(manager string, v value) Package {
	p := Package{Entry: v.entry, Versions: v.texts()}
	if manager == "rpm" || manager == "msi" { // the name is only a label
		if len(p.Versions) == 0 {
			v.warn("no path or URL, so nothing is installed")
		}
		return p
	}
	v.checkName()
	endsInDash := strings.HasSuffix(p.Name, "-") ||
		slices.ContainsFunc(p.Versions, func(version Value[string]) bool { return strings.HasSuffix(version.V, "-") })
	if manager == "apt" && endsInDash || manager == "zypper" && strings.IndexAny(p.Name, "!~") == 0 {
		v.report(Error, "bad-name", p.Pos, "%s would take this as an order to remove the package", manager)
	}
	return p
}

// downloads reports whether cfn-init downloads any of the packages itself, instead of leaving that to the manager.
func (list Packages) downloads() bool {
	if list.Name != "rpm" && list.Name != "msi" && list.Name != "python" {
		return false
	}
	return slices.ContainsFunc(list.List, func(p Package) bool {
		return list.Name == "python" && weburl.Is(p.Name) ||
			slices.ContainsFunc(p.Versions, func(version Value[string]) bool { return weburl.Is(version.V) })
	})
}
