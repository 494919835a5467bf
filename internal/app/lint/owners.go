package lint

import (
	"slices"
	"strings"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/internal/format/shell"
)

const accountTools = "useradd adduser groupadd addgroup"

// createdBy returns the arguments of a command that may name a user or a group that it creates. It doesn't tell users
// from groups, since useradd also creates a group with the user's name.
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

// creatorsIn maps each user or group name to the scripts that create it.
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

// checkOwners reports files whose owner or group is created only by a command that runs after the file is written.
func (l *linter) checkOwners(in *initconfig.Init, scripts []*script) {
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
					reported[account.V] = l.checkOwner(in, creators[account.V], c, account)
				}
			}
		}
	}
}

// checkOwner checks the owner or group of a file in the config home. It returns true if it added a finding.
func (l *linter) checkOwner(
	in *initconfig.Init, creators []*script, home *initconfig.Config, account initconfig.Value[string],
) bool {
	earlier := configsBefore(in, home)
	isEarlier := namesOf(earlier)
	if slices.ContainsFunc(creators, func(s *script) bool { return isEarlier[s.config] }) ||
		l.userDataMayCreate(account.V) {
		return false
	}
	creator := creators[len(creators)-1]
	// If the command fails when the account exists, the boot fails either way: at the file, or at the command.
	isSure := creator.vital && len(creator.trace.Commands) == 1 && !containsAny(creator.value, " -f", "--force")
	for _, c := range append(earlier, home) {
		if declares(c, account.V) || !isSure && len(c.Packages) > 0 { // a package may create it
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

// configsBefore returns the configs that may run before config: those that precede it in a configSet, and all those in
// the configSets that lack it.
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
