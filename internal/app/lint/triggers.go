package lint

import (
	"slices"
	"sync"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/internal/text/display"
)

// triggersOf returns the restart triggers that a config's own entries can set off.
func triggersOf(c *initconfig.Config) map[initconfig.Trigger]bool {
	triggers := map[initconfig.Trigger]bool{}
	add := func(section, manager string, e initconfig.Entry) {
		triggers[c.Target.Trigger(section, manager, e.Name)] = true
	}
	for _, list := range c.Packages {
		for _, p := range list.List {
			add("packages", list.Name, p.Entry)
		}
	}
	for _, g := range c.Groups {
		add("groups", "", g.Entry)
	}
	for _, u := range c.Users {
		add("users", "", u.Entry)
	}
	for _, s := range c.Sources {
		add("sources", "", s.Entry)
	}
	for _, f := range c.Files {
		add("files", "", f.Entry)
	}
	for _, command := range c.Commands {
		add("commands", "", command.Entry)
	}
	return triggers
}

// checkTriggers reports restart triggers that name no entry of their own config. It takes each scenario's version of
// the Init block, since an entry may exist on only one side of a condition.
func (l *linter) checkTriggers(written *document.Node, versions ...*initconfig.Init) {
	configs := sync.OnceValue(func() map[initconfig.Trigger][]string { return configsByTrigger(versions) })
	for _, in := range versions {
		secretFiles := secretFilesOf(in)
		for _, c := range in.Configs {
			l.checkTriggersIn(c, l.writtenConfig(written, c), configs, secretFiles)
		}
	}
}

// secretFilesOf returns the triggers for the files with secrets. A refresh of secrets sets those off in any config.
func secretFilesOf(in *initconfig.Init) map[initconfig.Trigger]bool {
	triggers := map[initconfig.Trigger]bool{}
	for _, c := range in.Configs {
		for _, f := range c.Files {
			if f.HasSecrets {
				triggers[c.Target.Trigger("files", "", f.Name)] = true
			}
		}
	}
	return triggers
}

// configsByTrigger maps each trigger to the configs that can set it off.
func configsByTrigger(versions []*initconfig.Init) map[initconfig.Trigger][]string {
	configs := map[initconfig.Trigger][]string{}
	for _, in := range versions {
		for _, c := range in.Configs {
			for t := range triggersOf(c) {
				if !slices.Contains(configs[t], c.Name) {
					configs[t] = append(configs[t], c.Name)
				}
			}
		}
	}
	return configs
}

func (l *linter) checkTriggersIn(
	c *initconfig.Config, written *document.Node, configsByTrigger func() map[initconfig.Trigger][]string,
	secretFiles map[initconfig.Trigger]bool,
) {
	hasMacro := sync.OnceValue(func() bool { return anyText(written, isMacro) })
	names := sync.OnceValue(func() map[string][]string { return namesBySection(c) })
	isCommand := func(t initconfig.Value[initconfig.Trigger]) bool { return t.V.Section == "commands" }
	for _, s := range c.Services {
		followsCommand := slices.ContainsFunc(s.Triggers, isCommand)
		for _, t := range s.Triggers {
			switch configs, section := configsByTrigger()[t.V], sectionOf(t.V); {
			case slices.Contains(configs, c.Name), l.mayHave(written, t.V), hasMacro():
			case secretFiles[t.V] && followsCommand: // the command covers updates, and the file covers rotations
			case len(configs) > 0:
				l.report(initconfig.Warning, "dead-trigger", t.Pos, "%s will never restart %s: it is in config %s, "+
					"and only changes in the service's own config, %s, count", t.V.Name, s.Name, configs[0], c.Name)
			default:
				l.report(initconfig.Warning, "dead-trigger", t.Pos,
					"%s will never restart %s: no config has it among its %s%s",
					t.V.Name, s.Name, section, display.DidYouMean(t.V.Name, names()[section]))
			}
		}
	}
}

func sectionOf(t initconfig.Trigger) string {
	if t.Manager == "" {
		return t.Section
	}
	return t.Section + "." + t.Manager
}

// namesBySection returns the names of a config's entries, sorted.
func namesBySection(c *initconfig.Config) map[string][]string {
	names := map[string][]string{}
	for t := range triggersOf(c) {
		names[sectionOf(t)] = append(names[sectionOf(t)], t.Name)
	}
	for _, list := range names {
		slices.Sort(list)
	}
	return names
}

func isMacro(text string) bool {
	return text == "Fn::Transform" || containsAny(text, "Fn::ForEach", "Rain::")
}

// mayHave reports whether a config, as it is written, may have an entry that no scenario has shown.
func (l *linter) mayHave(config *document.Node, t initconfig.Trigger) bool {
	entries := config.Get(t.Section)
	if t.Manager != "" && entries.Get(t.Manager) != nil {
		entries = entries.Get(t.Manager)
	}
	isComputed := entries != nil && entries.Tag != "" && entries.Tag != "!If"
	return l.lookup.Get(entries, t.Name) != nil || isComputed
}
