package initconfig

import (
	"slices"
	"strings"

	"example.com/cfn-bootstrap/initconfig/document"
)

func (t Target) parseServices(section value) []Service {
	var services []Service
	for _, manager := range section.entries() {
		if !t.hasManager(manager, "service manager", Target.serviceManagers) {
			continue
		}
		for _, v := range manager.entries() {
			services = append(services, t.parseService(manager.entry.Name, v))
		}
	}
	return services
}

func (t Target) parseService(manager string, v value) Service {
	v.checkName()
	if strings.ContainsAny(v.entry.Name, t.separators()) {
		v.report(Error, "bad-name", v.entry.Pos, "a service is given by its name, not by a path")
	}
	v.record("enabled", "ensureRunning", "files", "sources", "packages", "commands", "users", "groups")
	s := Service{Entry: v.entry, Manager: manager}
	s.Enabled = v.get("enabled").boolean()
	s.EnsureRunning = v.get("ensureRunning").boolean()
	for _, section := range []string{"files", "sources", "commands", "users", "groups"} {
		s.Triggers = append(s.Triggers, t.parseTriggers(v.get(section), section, "")...)
	}
	packages := v.get("packages")
	if !packages.empty() && packages.Kind != document.Object {
		packages.warn(`ignored: must list packages by manager, as in {"yum": ["nginx"]}`)
	}
	for _, f := range packages.Members() {
		if !slices.Contains(t.packageManagers(), f.Key) {
			packages.child(f).unknownKey("package manager", t.packageManagers())
			continue
		}
		s.Triggers = append(s.Triggers, t.parseTriggers(packages.child(f), "packages", f.Key)...)
	}
	return s
}

func (t Target) parseTriggers(v value, section, manager string) []Value[Trigger] {
	var triggers []Value[Trigger]
	switch {
	case v.empty():
	case v.Kind == document.List:
		for _, item := range v.items() {
			if !item.IsScalar() {
				item.warn("ignored: must be a name, not %s", item.Kind)
			} else if !item.unknown() {
				triggers = append(triggers, valueAt(t.Trigger(section, manager, item.Text), item.Pos))
			}
		}
	case v.Kind == document.Object:
		v.warn("must be a list of names; the object's keys are used")
		for _, f := range v.Fields {
			triggers = append(triggers, valueAt(t.Trigger(section, manager, f.Key), f.Pos))
		}
	default:
		v.warn("ignored: must be a list, even of one name")
	}
	return triggers
}

// NewTrigger returns a trigger for a Linux host. See [Target.Trigger].
func NewTrigger(section, manager, name string) Trigger { return Linux.Trigger(section, manager, name) }

// Trigger returns the trigger for a change to the entry called name in the given section of a config. manager is the
// package manager for the "packages" section, and otherwise empty. For "files" and "sources", name is normalized with
// [Target.PathKey].
func (t Target) Trigger(section, manager, name string) Trigger {
	if section == "files" || section == "sources" {
		name = t.PathKey(name)
	}
	return Trigger{section, manager, name}
}
