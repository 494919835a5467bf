package options

import (
	"maps"
	"slices"
	"strings"
)

// Role is a bit set that classifies cfn-init's flags: when each one applies, and whether it is passed on.
type Role int

// The roles.
const (
	// FirstBoot marks a flag that is only for the run at first boot. --watch doesn't repeat the flag, and its
	// environment variable is inherited neither by a hook nor by a cfn-init that a command starts.
	FirstBoot Role = 1 << iota
	// NotifiesStack and NotifiesGroup mark the FirstBoot flags that send the run's result to the stack and to the Auto
	// Scaling group.
	NotifiesStack
	NotifiesGroup
	// OutermostRun marks a flag that only the outermost cfn-init acts on. A cfn-init that a command starts doesn't
	// inherit its variable.
	OutermostRun
	// Inspects marks a flag that makes cfn-init only inspect, and change nothing. Output marks a flag that formats an
	// inspection. --watch repeats neither kind.
	Inspects
	Output
	// Resolved marks a flag that --watch replaces with other flags.
	Resolved
	// Updates marks a flag about applying a revision. A refresh of secrets doesn't accept it.
	Updates
)

func rolesByFlag() map[string]Role {
	return map[string]Role{
		"signal":         FirstBoot | NotifiesStack | Updates,
		"lifecycle-hook": FirstBoot | NotifiesGroup | Updates,
		"mark-unhealthy": FirstBoot | NotifiesGroup | Updates,
		"resumable":      FirstBoot | Updates,
		"wait-for":       OutermostRun,

		"check": Inspects, "print": Inspects, "dry-run": Inspects, "drift": Inspects,
		"diff": Output, "json": Output, "format": Output, "ignore": Output,

		"from-tags": Resolved, "access-key": Resolved, "secret-key": Resolved,

		"gate": Updates, "prune": Updates, "watch": Updates, "watch-resumable": Updates, "watch-secrets": Updates,
	}
}

// AppliesTo reports whether a flag has any of the roles in r.
func (r Role) AppliesTo(flag string) bool { return rolesByFlag()[flag]&r != 0 }

// Flags returns the flags that have any of the roles in r, sorted.
func (r Role) Flags() []string {
	all := slices.Sorted(maps.Keys(rolesByFlag()))
	return slices.DeleteFunc(all, func(flag string) bool { return !r.AppliesTo(flag) })
}

// Variables returns the environment variables of [Role.Flags], given a prefix such as CFN_INIT.
func (r Role) Variables(prefix string) []string {
	var names []string
	for _, flag := range r.Flags() {
		names = append(names, variable(prefix, flag))
	}
	return names
}

// variable returns the environment variable that can set a flag.
func variable(prefix, flag string) string {
	return prefix + "_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}
