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
	// boot is what its UserData does, and configs what each of its configs does.
	boot    effects
	configs map[string]*effects
	// versions holds its Init block as each scenario has it.
	versions []*initconfig.Init
	// reached is all that its UserData leads to. The census sets it.
	reached *effects
}

func (r *resource) boots() bool { return r.hasUserData || len(r.versions) > 0 }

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

// Template checks a template. data is the file that it came from.
func Template(t *template.Template, data []byte, o Options) []initconfig.Diagnostic {
	l := newLinter(data, o)
	l.template = t
	l.survey = newSurvey(t)
	l.findings = t.Diagnostics()
	// Even a check of one resource reads them all, for what they run and signal.
	resources := map[string]*resource{}
	for _, f := range t.Resources() {
		l.about(f.Key, func() {
			l.origin = asWritten
			l.misspeltKeys(f.Value.Get("Metadata"))
			l.noEcho(f.Value.Get("Metadata"), "")
			if f.Value.Get("Metadata").Get(initconfig.InitKey) != nil || template.Launches(f.Value) {
				resources[f.Key] = l.resource(f)
				l.dependencies(f.Key)
			}
		})
	}
	l.unused(resources)
	all := newCensus(resources)
	for _, f := range t.Resources() {
		l.about(f.Key, func() {
			l.policies(f, all)
			if gateIn(f.Value) != nil {
				l.explore(f.Value, func(s *template.Scenario) { l.gate(s, f.Key, all) })
			}
		})
	}
	l.drop(0, l.ignoredIn(t.Root.Get("Metadata")))
	return l.result()
}

func (l *linter) resource(f document.Field) *resource {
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
			b.scripts = l.userData(userData, &r.boot)
			l.systemMarks(userData.Text, image)
		}
		l.scalarTypes(computed)
		own := l.evaluated(computed)
		b.metadata[f.Key] = own
		scripts := l.initBlock(r, own.served, own.block)
		b.scripts = append(b.scripts, scripts...)
		for _, problem := range s.Problems {
			// A template need not work in a region that it merely names.
			if !s.AssumesPlace() || template.NamesNothing(problem) {
				l.findings = append(l.findings, l.atVariable(problem))
			}
		}
		l.wiring(b)
		l.lateOwners(own.block, scripts)
	})
	l.deadTriggers(written, r.versions...)
	return r
}

// wiring checks a boot's scripts, and what they need of the template around them.
func (l *linter) wiring(b boot) {
	for _, script := range b.scripts {
		l.script(script)
		b.effectsOf(script.config).noteScript(script)
		for _, c := range script.calls {
			c.run = sync.OnceValues(func() (applied, bool) { return l.appliedBy(b, c) })
			before := len(l.findings)
			l.call(b, script, c)
			if c.Untaken { // its effects count, as a parameter may choose it, but its values may then be others
				l.findings = l.findings[:before]
			}
		}
		l.failures(script)
		l.deadlines(b, script)
		l.unquotedHandles(b, script)
	}
	l.packageManagers(b)
	l.stockHelpers(b)
	l.reboots(b)
	l.roles(b)
	l.hookNames(b)
}

// initBlock checks one scenario's Metadata, and returns the scripts of its Init block, which may be nil.
func (l *linter) initBlock(r *resource, metadata *document.Node, in *initconfig.Init) []*script {
	l.metadata(metadata, in)
	if in == nil {
		return nil
	}
	r.versions = append(r.versions, in)
	for _, c := range in.Configs {
		r.effectsOf(c.Name).noteConfig(c, l.writtenConfig(metadata, c))
	}
	setup := l.hupFiles(in, metadata)
	l.hookPaths(setup)
	return l.initScripts(in, metadata, setup.hooks)
}

func (l *linter) noResource(severity initconfig.Severity, pos document.Pos, subject, id string) {
	if !l.template.Open() {
		l.report(severity, "unknown-resource", pos,
			"%s the resource %q, which the template doesn't have%s", subject, id, l.template.Hint(id))
	}
}

// isOwnStack reports whether a call is about the template's own stack.
func (l *linter) isOwnStack(c *call) bool {
	return l.template.IsOwnStack(c.value("stack")) || c.has("from-tags") && c.value("stack") == ""
}

// resourceOf returns the resource that a call names, and the place of the name in its script.
// An instance's tags name the resource that launched it, which is the group and not its launch template.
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

// call checks what a helper's command line says of the template, and notes its effects.
func (l *linter) call(b boot, in *script, c *call) {
	e := b.effectsOf(in.config)
	if c.Program() == "cfn-hup" || c.has("watch") {
		e.startsHup = e.startsHup || !c.has("check") && !c.has("status")
	}
	if c.signals() {
		l.signal(b, in, c)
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
			l.gatedCall(b, in, c, id)
		}
	case exists: // it may be fed to cfn-init
		e.runs = append(e.runs, initRun{id, nil})
	case c.applies() && (c.faulty || c.isOpen() || l.isOwnStack(c) || id != "" && !isLiteral(id)):
		e.runsAny = true
		e.signalsAny = e.signalsAny || c.has("gate")
	}
	if c.faulty || !l.isOwnStack(c) || !isLiteral(id) {
		return
	}
	if l.template.Resource(id) == nil {
		l.noResource(in.callSeverity(c), in.place(offset), c.Program()+" in "+in.from+" names", id)
	} else if c.applies() && !l.template.Open() && !l.initTarget(b, in, c, id, offset) {
		e.runsAny = true
	}
}

// initTarget checks that a resource has what cfn-init asks of it, and reports whether it has.
func (l *linter) initTarget(b boot, in *script, c *call, id string, offset int) bool {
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
	// As it is served, a false or a 0 is text, and so counts as a block.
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
