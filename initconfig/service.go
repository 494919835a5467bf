package initconfig

import (
	"path"
	"slices"
	"strings"

	"example.com/cfn-bootstrap/initconfig/document"
)

func parseServices(section value) []Service {
	managers := []string{"sysvinit", "systemd"}
	var services []Service
	for _, manager := range section.entries() {
		if !slices.Contains(managers, manager.entry.Name) {
			manager.unknownKey("service manager", managers)
			continue
		}
		for _, v := range manager.entries() {
			services = append(services, parseService(manager.entry.Name, v))
		}
	}
	return services
}

func parseService(manager string, v value) Service {
	v.checkName()
	if strings.Contains(v.entry.Name, "/") {
		v.report(Error, "bad-name", v.entry.Pos, "a service is given by its name, not by a path")
	}
	v.record("enabled", "ensureRunning", "files", "sources", "packages", "commands", "users", "groups")
	s := Service{Entry: v.entry, Manager: manager, Enabled: v.get("enabled").boolean(), EnsureRunning: v.get("ensureRunning").boolean()}
	for _, section := range []string{"files", "sources", "commands", "users", "groups"} {
		s.Triggers = append(s.Triggers, parseTriggers(v.get(section), section, "")...)
	}
	packages := v.get("packages")
	if !packages.empty() && packages.Kind != document.Object {
		packages.warn(`ignored: must list packages by manager, as in {"yum": ["nginx"]}`)
	}
	for _, f := range packages.Members() {
		if !slices.Contains(packageManagers(), f.Key) {
			packages.child(f).unknownKey("package manager", packageManagers())
			continue
		}
		s.Triggers = append(s.Triggers, parseTriggers(packages.child(f), "packages", f.Key)...)
	}
	return s
}

func parseTriggers(v value, section, manager string) []Value[Trigger] {
	var triggers []Value[Trigger]
	switch {
	case v.empty():
	case v.Kind == document.List:
		for _, item := range v.items() {
			if !item.IsScalar() {
				item.warn("ignored: must be a name, not %s", item.Kind)
			} else if !item.unknown() {
				triggers = append(triggers, valueAt(NewTrigger(section, manager, item.Text), item.Pos))
			}
		}
	case v.Kind == document.Object:
		v.warn("must be a list of names; the object's keys are used")
		for _, f := range v.Fields {
			triggers = append(triggers, valueAt(NewTrigger(section, manager, f.Key), f.Pos))
		}
	default:
		v.warn("ignored: must be a list, even of one name")
	}
	return triggers
}

// NewTrigger returns the trigger that a change to the named entry sets off.
func NewTrigger(section, manager, name string) Trigger {
	if section == "files" || section == "sources" {
		name = path.Clean(name)
	}
	return Trigger{section, manager, name}
}
