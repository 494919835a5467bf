package lint

import (
	"slices"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/internal/format/template"
)

// reachableEffects returns the effects of a resource's UserData, and of every config that it runs through cfn-init,
// directly or indirectly.
func reachableEffects(from *resource, resources map[string]*resource) *effects {
	all := &effects{}
	all.add(&from.boot)
	reached := map[*effects]bool{}
	var done []initRun
	for len(done) < len(all.runs) {
		run := all.runs[len(done)]
		isRepeat := slices.ContainsFunc(done, run.equals)
		done = append(done, run)
		r := resources[run.resource]
		if r == nil || isRepeat {
			continue
		}
		for _, in := range r.versions {
			configs := in.Configs
			if run.sets != nil {
				configs = configsOf(in, run.sets)
			}
			for _, c := range configs {
				if e := r.effectsOf(c.Name); !reached[e] {
					reached[e] = true
					all.add(e)
				}
			}
		}
	}
	return all
}

func (r initRun) equals(other initRun) bool {
	return r.resource == other.resource && slices.Equal(r.sets, other.sets)
}

// checkUnused reports Init blocks that nothing runs, and cfn-hup configuration for a daemon that nothing starts.
func (l *linter) checkUnused(resources map[string]*resource) {
	isRun := map[string]bool{}
	mayRunAny, launches := l.template.MayHideResources() || l.template.RunsInitElsewhere(), false
	for _, f := range l.template.Resources() {
		r := resources[f.Key]
		if r == nil || !template.Launches(f.Value) {
			continue
		}
		launches = true
		boot := reachableEffects(r, resources)
		for _, run := range boot.runs {
			isRun[run.resource] = true
		}
		// A script that visibly runs cfn-init is assumed to have no hidden run. If IMDS serves tags, the image itself
		// may run cfn-init --from-tags.
		mayRunAny = mayRunAny || boot.runsAny || boot.hidden ||
			len(boot.runs) == 0 && (boot.runsUnseenCode() || anyText(f.Value, isTagsOption))
		if boot.hupFile != (document.Pos{}) && !boot.startsHup && !boot.runsAny && !boot.runsUnseenCode() {
			l.forResource(l.ownerOf(boot.hupFile, r, resources), func() {
				l.report(initconfig.Warning, "hup-not-started", boot.hupFile,
					"cfn-hup is configured, but nothing starts it, so no hook will run; "+
						"add it to services with ensureRunning, or use cfn-init --watch")
			})
		}
	}
	if mayRunAny || !launches {
		return
	}
	for id, r := range resources {
		if isRun[id] || len(r.versions) == 0 {
			continue
		}
		for _, key := range l.template.Resource(id).Get("Metadata").Members() {
			if key.Key == initconfig.InitKey {
				l.forResource(id, func() {
					l.report(initconfig.Warning, "unused-init", key.Pos,
						"nothing here runs the Init block of %s; UserData needs cfn-init --resource %[1]s", id)
				})
			}
		}
	}
}

func isTagsOption(text string) bool { return text == "InstanceMetadataTags" }

// ownerOf returns the resource whose Init block writes cfn-hup.conf at the position hupFile. If there is none, the file
// is written by UserData, and ownerOf returns the booted resource.
func (l *linter) ownerOf(hupFile document.Pos, booted *resource, resources map[string]*resource) string {
	for _, run := range reachableEffects(booted, resources).runs {
		if r := resources[run.resource]; r != nil {
			for _, e := range r.configs {
				if e.hupFile == hupFile {
					return r.id
				}
			}
		}
	}
	return booted.id
}
