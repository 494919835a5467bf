package lint

import (
	"slices"
	"strings"
	"sync"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/initconfig/pyvalue"
	"example.com/cfn-bootstrap/internal/format/template"
	"example.com/cfn-bootstrap/internal/text/display"
)

// resource is what has been learnt of a resource that has UserData or an Init block, over all scenarios.
type resource struct {
	id          string
	hasUserData bool
	// boot is what the resource's UserData does, and configs what each of its configs does.
	boot    effects
	configs map[string]*effects
	// versions holds the resource's Init block from each scenario.
	versions []*initconfig.Init
	// reached is the result of [reachableEffects] for a resource with UserData. [newCensus] sets it.
	reached *effects
}

func (r *resource) boots() bool { return r.hasUserData || len(r.versions) > 0 }

// effectsOf returns the effects of a config, or those of the UserData if config is "".
func (r *resource) effectsOf(config string) *effects {
	if config == "" {
		return &r.boot
	}
	if r.configs[config] == nil {
		r.configs[config] = &effects{}
	}
	return r.configs[config]
}

// allEffects returns what its UserData and all of its configs do.
func (r *resource) allEffects() *effects {
	all := &effects{}
	all.add(&r.boot)
	for _, e := range r.configs {
		all.add(e)
	}
	return all
}

// Template checks a template, and returns the findings sorted by position. data is the content of the file that the
// template was parsed from.
func Template(t *template.Template, data []byte, o Options) []initconfig.Diagnostic {
	l := newLinter(data, o)
	l.template = t
	l.survey = newSurvey(t)
	l.findings = t.Diagnostics()
	// Even a check of one resource reads them all, for what they run and signal.
	resources := map[string]*resource{}
	for _, f := range t.Resources() {
		l.forResource(f.Key, func() {
			l.origin = asWritten
			l.checkMetadataKeys(f.Value.Get("Metadata"))
			l.checkNoEcho(f.Value.Get("Metadata"), "")
			if f.Value.Get("Metadata").Get(initconfig.InitKey) != nil || template.Launches(f.Value) {
				resources[f.Key] = l.checkResource(f)
				l.checkDependencies(f.Key)
			}
		})
	}
	l.checkUnused(resources)
	all := newCensus(resources)
	for _, f := range t.Resources() {
		l.forResource(f.Key, func() {
			l.checkPolicies(f, all)
			if gateIn(f.Value) != nil {
				l.explore(f.Value, func(s *template.Scenario) { l.checkGate(s, f.Key, all) })
			}
		})
	}
	l.drop(0, l.ignoredIn(t.Root.Get("Metadata")))
	return l.result()
}

// checkResource checks a resource's UserData and Init block in each scenario, and returns what they do.
func (l *linter) checkResource(f document.Field) *resource {
	r := &resource{id: f.Key, configs: map[string]*effects{}}
	written := f.Value.Get("Metadata")
	l.explore(f.Value, func(s *template.Scenario) {
		l.origin = s.Origin
		l.lookup = template.Lookup{}
		b := boot{Scenario: s, resource: r, metadata: map[string]evaluated{}}
		userData := s.UserData(f.Key)
		computed := s.Eval(written)
		image, _ := s.Image(f.Key)
		l.target = targetOf(userData.Text, computed, image)
		if userData.Of == f.Key {
			r.hasUserData = true
			b.userData = userData.Text
			b.scripts = l.checkUserData(userData, &r.boot)
			l.checkWindowsTags(userData.Text, image)
		}
		l.checkScalarTypes(computed)
		own := l.newEvaluated(computed)
		b.metadata[f.Key] = own
		scripts := l.checkInitBlock(r, own.served, own.block)
		b.scripts = append(b.scripts, scripts...)
		for _, problem := range s.Problems {
			// A template need not work in a region that it merely names.
			if !s.AssumesRegion() || template.IsUndefinedName(problem) {
				l.findings = append(l.findings, l.atVariable(problem))
			}
		}
		l.checkBoot(b)
		l.checkOwners(own.block, scripts)
	})
	l.checkTriggers(written, r.versions...)
	return r
}

// checkBoot checks a boot's scripts, and what they need from the rest of the template.
func (l *linter) checkBoot(b boot) {
	for _, script := range b.scripts {
		l.checkScript(script)
		b.effectsOf(script.config).noteScript(script)
		for _, c := range script.calls {
			c.run = sync.OnceValues(func() (applied, bool) { return l.appliedBy(b, c) })
			before := len(l.findings)
			l.checkCall(b, script, c)
			// Keep an untaken call's effects, since a parameter may select it. Drop its findings, since its
			// arguments may then be different too.
			if c.Untaken {
				l.findings = l.findings[:before]
			}
		}
		l.checkFailures(script)
		l.checkDeadlines(b, script)
		l.checkHandleQuoting(b, script)
	}
	l.checkPackageManagers(b)
	l.checkStockHelpers(b)
	l.checkReboots(b)
	l.checkRoles(b)
	l.checkHookNames(b)
}

// checkInitBlock checks one scenario's Metadata, and returns the scripts in its Init block. in may be nil.
func (l *linter) checkInitBlock(r *resource, metadata *document.Node, in *initconfig.Init) []*script {
	l.checkMetadata(metadata, in)
	if in == nil {
		return nil
	}
	r.versions = append(r.versions, in)
	for _, c := range in.Configs {
		r.effectsOf(c.Name).noteConfig(c, l.writtenConfig(metadata, c))
	}
	setup := l.checkHupFiles(in, metadata)
	l.checkHookPaths(setup)
	return l.initScripts(in, metadata, setup.hooks)
}

func (l *linter) reportNoResource(severity initconfig.Severity, pos document.Pos, subject, id string) {
	if !l.template.MayHideResources() {
		l.report(severity, "unknown-resource", pos,
			"%s the resource %q, which the template doesn't have%s", subject, id, l.template.Hint(id))
	}
}

// isOwnStack reports whether a call is about the template's own stack.
func (l *linter) isOwnStack(c *call) bool {
	return l.template.IsOwnStack(c.value("stack")) || c.has("from-tags") && c.value("stack") == ""
}

// resourceOf returns the resource that a call names, or "", and the offset of the name in the script. With --from-tags,
// that is the resource that launched the instance: the group, not its launch template.
func (l *linter) resourceOf(b boot, c *call) (id string, offset int) {
	if item, given := c.item("resource"); given {
		return item.Value, c.valueOffset(item)
	}
	if !c.has("from-tags") {
		return "", c.Offset
	}
	if l.template.IsInstance(b.id) {
		return b.id, c.Offset
	}
	if users := b.LaunchedFrom(b.id); len(users) == 1 && c.Program() == "cfn-signal" {
		return users[0], c.Offset
	}
	return "", c.Offset
}

// checkCall checks a helper's command line against the template, and records its effects.
func (l *linter) checkCall(b boot, in *script, c *call) {
	e := b.effectsOf(in.config)
	if c.Program() == "cfn-hup" || c.has("watch") {
		e.startsHup = e.startsHup || !c.has("check") && !c.has("status")
	}
	if c.signals() {
		l.checkSignal(b, in, c)
	}
	if !c.applies() && c.Program() != "cfn-get-metadata" {
		return
	}
	id, offset := l.resourceOf(b, c)
	switch exists := l.template.Resource(id) != nil; {
	case exists && c.has("refresh-secrets"): // it runs no config
	case exists && c.applies():
		e.runs = append(e.runs, initRun{id, c.configSets()})
		if c.has("gate") {
			l.checkGatedCall(b, in, c, id)
		}
	case exists: // cfn-get-metadata's output may be fed to cfn-init
		e.runs = append(e.runs, initRun{id, nil})
	case c.applies() && (c.faulty || c.mayHaveMoreFlags() || l.isOwnStack(c) || id != "" && !isLiteral(id)):
		e.runsAny = true
		e.signalsAny = e.signalsAny || c.has("gate")
	}
	if c.faulty || !l.isOwnStack(c) || !isLiteral(id) {
		return
	}
	if l.template.Resource(id) == nil {
		l.reportNoResource(in.callSeverity(c), in.place(offset), c.Program()+" in "+in.from+" names", id)
	} else if c.applies() && !l.template.MayHideResources() && !l.checkInitTarget(b, in, c, id, offset) {
		e.runsAny = true
	}
}

// checkInitTarget checks that a resource has the Init block and the configSets that a cfn-init call asks for. It
// returns false if it added a finding.
func (l *linter) checkInitTarget(b boot, in *script, c *call, id string, offset int) bool {
	subject := "cfn-init in " + in.from + " names"
	metadata := l.metadataOf(b, id).computed
	if !pyvalue.Truthy(metadata) {
		l.report(in.callSeverity(c), "no-init", in.place(offset),
			"%s the resource %q, which has no Metadata%s", subject, id, l.template.Hint(""))
		return false
	}
	if metadata.Get(initconfig.InitKey) == nil && len(metadata.Unknown) == 0 {
		l.report(initconfig.Warning, "no-init", in.place(offset),
			"%s the resource %q, which has no %s%s", subject, id, initconfig.InitKey, l.template.Hint(""))
		return false
	}
	block := l.metadataOf(b, id).block
	// CloudFormation serves false and 0 as strings, so even those produce a block.
	if block == nil || !pyvalue.Truthy(metadata.Get(initconfig.InitKey)) || block.Sets() == nil {
		return true
	}
	item, given := c.item("configsets")
	missing := slices.DeleteFunc(c.configSets(), func(set string) bool { return slices.Contains(block.Sets(), set) })
	for _, set := range missing {
		if !given {
			l.report(in.callSeverity(c), "unknown-configset", in.place(offset),
				`cfn-init in %s has no -c, and %s has no configSet "default"`, in.from, id)
			continue
		}
		hint := display.DidYouMean(set, block.Sets())
		if hint == "" {
			hint = "; it has " + strings.Join(block.Sets(), ", ")
		}
		l.report(in.callSeverity(c), "unknown-configset", in.place(c.valueOffset(item)),
			"%s the configSet %q, which %s doesn't have%s", subject, set, id, hint)
	}
	return len(missing) == 0
}
