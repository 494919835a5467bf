package lint

import (
	"slices"
	"strings"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/internal/format/template"
	"example.com/cfn-bootstrap/internal/text/display"
)

// checkHookNames checks each --lifecycle-hook against the launch hooks of the groups that launch from this resource.
func (l *linter) checkHookNames(b boot) {
	var names []string
	groups := b.LaunchedFrom(b.id)
	for _, group := range groups {
		for _, h := range b.LaunchHooks(group) {
			names = append(names, h.Name)
		}
	}
	if len(groups) == 0 || l.template.MayHideResources() || slices.ContainsFunc(names, b.mayBeAnyName) {
		return
	}
	for _, in := range b.userDataScripts() {
		for _, c := range in.calls {
			item, given := c.item("lifecycle-hook")
			if !given || c.faulty || c.Untaken || !isLiteral(item.Value) || slices.Contains(names, item.Value) {
				continue
			}
			// With no hook at all the run only warns, and another stack may add one.
			severity, hint := initconfig.Warning, ""
			if len(names) > 0 {
				severity, hint = in.callSeverity(c), "; it has "+strings.Join(names, ", ")
			}
			if closest := display.DidYouMean(item.Value, names); closest != "" {
				hint = closest
			}
			l.report(severity, "unknown-hook", in.place(c.valueOffset(item)),
				"%s in %s answers the launch hook %q, which %s doesn't have%s",
				c.Program(), in.from, item.Value, groups[0], hint)
		}
	}
}

// mayBeAnyName reports whether a hook's name is unknown, and so could match any --lifecycle-hook. A name that AWS
// generates is unknown too, but can't be written in advance.
func (b boot) mayBeAnyName(name string) bool {
	id, _ := template.UnknownName(name)
	isGenerated := b.Resource(id) != nil && b.Property(id, "LifecycleHookName") == nil
	return template.HasUnknown(name) && !isGenerated
}

// checkHooksAnswered reports a group's launch hooks that nothing in the template completes.
func (l *linter) checkHooksAnswered(s *template.Scenario, group string, all *census) {
	hooks := s.LaunchHooks(group)
	launched := all.byID[s.UserData(group).Of]
	if len(hooks) == 0 || launched == nil || l.template.MayHideResources() {
		return
	}
	if l.answersHooks() || reachableEffects(launched, all.byID).runsUnseenCode() {
		return
	}
	for _, h := range hooks {
		if h.ForInstance {
			l.report(initconfig.Warning, "unanswered-hook", h.Pos,
				"nothing here answers the launch hook %s, so it holds each instance of %s until it times out; "+
					"give cfn-init --lifecycle-hook %[1]s", h.Name, group)
		}
	}
}
