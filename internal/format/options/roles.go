package options

import (
	"maps"
	"slices"
	"strings"
)

// Role is a set of things that are true of a flag.
type Role int

// The roles.
const (
	// FirstBoot is a flag for the boot's own run. --watch doesn't repeat it,
	// and neither a hook nor a cfn-init that a command starts inherits its variable.
	FirstBoot Role = 1 << iota
	// TellsStack and TellsGroup are the flags of the first boot that name who is to hear of its result.
	TellsStack
	TellsGroup
	// WholeRun is a flag about the end of a run. A cfn-init that a command starts doesn't inherit its variable.
	WholeRun
	// Inspects is a flag with which cfn-init changes nothing, and Output one that shapes what it then prints.
	Inspects
	Output
	// Resolved is a flag that --watch replaces with others.
	Resolved
	// Updates is a flag that is about applying a revision. A refresh of secrets doesn't take it.
	Updates
)

func rolesByFlag() map[string]Role {
	return map[string]Role{
		"signal":         FirstBoot | TellsStack | Updates,
		"lifecycle-hook": FirstBoot | TellsGroup | Updates,
		"mark-unhealthy": FirstBoot | TellsGroup | Updates,
		"resumable":      FirstBoot | Updates,
		"wait-for":       WholeRun,

		"check": Inspects, "print": Inspects, "dry-run": Inspects, "drift": Inspects,
		"diff": Output, "json": Output, "format": Output, "ignore": Output,

		"from-tags": Resolved, "access-key": Resolved, "secret-key": Resolved,

		"gate": Updates, "prune": Updates, "watch": Updates, "watch-resumable": Updates, "watch-secrets": Updates,
	}
}

// Of reports whether a flag has any of the roles.
func (r Role) Of(flag string) bool { return rolesByFlag()[flag]&r != 0 }

// Flags returns, in order, the flags that have any of the roles.
func (r Role) Flags() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(rolesByFlag())), func(flag string) bool { return !r.Of(flag) })
}

// Variables returns the environment variables of those flags, for a prefix such as CFN_INIT.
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
