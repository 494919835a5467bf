package lint

import (
	"slices"
	"strings"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/internal/format/shell"
)

const accountTools = "useradd adduser groupadd addgroup"

// createdBy returns the words of a command that may name a user or a group which it makes.
// useradd makes a group with the user's name too.
func createdBy(c *shell.Command) []string {
	if !isAmong(c.Program(), accountTools) {
		return nil
	}
	var names []string
	for i, arg := range c.Args[1:] {
		if !isAmong(c.Args[i].Text, "-g -G --gid --groups --ingroup -c --comment") {
			names = append(names, arg.Text)
		}
	}
	return names
}

// creatorsIn returns the scripts that make each user or group.
func creatorsIn(scripts []*script) map[string][]*script {
	creators := map[string][]*script{}
	tools := strings.Fields(accountTools)
	for _, s := range scripts {
		if !containsAny(s.value, tools...) {
			continue
		}
		for _, c := range s.trace.Commands {
			for _, name := range createdBy(c) {
				creators[name] = append(creators[name], s)
			}
		}
	}
	return creators
}

// lateOwners finds files whose owner or group only a command creates, which runs after the file is written.
func (l *linter) lateOwners(in *initconfig.Init, scripts []*script) {
	creators := creatorsIn(scripts)
	if len(creators) == 0 {
		return
	}
	reported := map[string]bool{}
	for _, c := range in.Configs {
		checked := map[string]bool{}
		for _, f := range c.Files {
			for _, account := range []initconfig.Value[string]{f.Owner, f.Group} {
				if creators[account.V] != nil && isLiteral(account.V) && !reported[account.V] && !checked[account.V] {
					checked[account.V] = true
					reported[account.V] = l.lateOwner(in, creators[account.V], c, account)
				}
			}
		}
	}
}

// lateOwner reports whether it has found a mistake.
func (l *linter) lateOwner(
	in *initconfig.Init, creators []*script, home *initconfig.Config, account initconfig.Value[string],
) bool {
	earlier := configsBefore(in, home)
	isEarlier := namesOf(earlier)
	if slices.ContainsFunc(creators, func(s *script) bool { return isEarlier[s.config] }) ||
		l.userDataMayCreate(account.V) {
		return false
	}
	creator := creators[len(creators)-1]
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
	return l.template != nil && slices.ContainsFunc(l.accountMakers(), func(properties *document.Node) bool {
		return anyText(properties, containing(name))
	})
}
