package lint

import (
	"slices"
	"strings"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/internal/format/shell"
	"example.com/cfn-bootstrap/internal/format/template"
)

const accountTools = "useradd adduser groupadd addgroup"

// creates reports whether a command makes a user or a group. useradd makes a group with the user's name too.
func creates(c *shell.Command, name string) bool {
	if !isAmong(c.Program(), accountTools) {
		return false
	}
	for i, arg := range c.Args[1:] {
		if arg.Text == name && !isAmong(c.Args[i].Text, "-g -G --gid --groups --ingroup -c --comment") {
			return true
		}
	}
	return false
}

// lateOwners finds files whose owner or group only a command creates, which runs after the file is written.
func (l *linter) lateOwners(in *initconfig.Init, scripts []*script) {
	scripts = slices.DeleteFunc(slices.Clone(scripts), func(s *script) bool {
		return !containsAny(s.value, strings.Fields(accountTools)...)
	})
	if len(scripts) == 0 {
		return
	}
	reported := map[string]bool{}
	for _, c := range in.Configs {
		checked := map[string]bool{}
		for _, f := range c.Files {
			for _, account := range []initconfig.Value[string]{f.Owner, f.Group} {
				if isLiteral(account.V) && !reported[account.V] && !checked[account.V] {
					checked[account.V] = true
					reported[account.V] = l.lateOwner(in, scripts, c, account)
				}
			}
		}
	}
}

// lateOwner reports whether it has found a mistake.
func (l *linter) lateOwner(
	in *initconfig.Init, scripts []*script, home *initconfig.Config, account initconfig.Value[string],
) bool {
	earlier := configsBefore(in, home)
	var creator *script
	for _, s := range scripts {
		if !slices.ContainsFunc(s.trace.Commands, func(c *shell.Command) bool { return creates(c, account.V) }) {
			continue
		}
		if slices.ContainsFunc(earlier, func(c *initconfig.Config) bool { return c.Name == s.config }) {
			return false
		}
		creator = s
	}
	if creator == nil || l.userDataMayCreate(account.V) {
		return false
	}
	// A command that fails if the account exists leaves no way for the boot to succeed.
	isSure := creator.vital && len(creator.trace.Commands) == 1 && !containsAny(creator.value, " -f", "--force")
	for _, c := range append(earlier, home) {
		if declares(c, account.V) || !isSure && len(c.Packages) > 0 { // a package may bring it
			return false
		}
	}
	severity := initconfig.Warning
	if isSure {
		severity = initconfig.Error
	}
	l.report(severity, "late-owner", account.Pos,
		"%s is created by %s of config %s, which runs after this file is written; "+
			"declare it under users or groups", account.V, creator.from, creator.config)
	return true
}

// configsBefore returns the configs that may run before one: earlier in one of its sets, or in a set without it.
func configsBefore(in *initconfig.Init, config *initconfig.Config) []*initconfig.Config {
	var earlier []*initconfig.Config
	for set := range slices.Chunk(in.Sets(), 1) {
		selected := configsOf(in, set)
		if i := slices.Index(selected, config); i >= 0 {
			selected = selected[:i]
		}
		earlier = append(earlier, selected...)
	}
	return earlier
}

func declares(c *initconfig.Config, name string) bool {
	return slices.ContainsFunc(c.Users, func(u initconfig.User) bool { return u.Name == name }) ||
		slices.ContainsFunc(c.Groups, func(g initconfig.Group) bool { return g.Name == name })
}

func (l *linter) userDataMayCreate(name string) bool {
	return l.template != nil && slices.ContainsFunc(l.template.Resources(), func(f document.Field) bool {
		properties := f.Value.Get("Properties")
		has := func(words ...string) bool {
			return anyText(properties, func(text string) bool { return containsAny(text, words...) })
		}
		return template.Launches(f.Value) && has(name) && has(append(strings.Fields(accountTools), "users:")...)
	})
}
