package main

import (
	"encoding/base64"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
)

// generator makes one case. It stays clear of what docs/reference/differences.md lists, where it can.
type generator struct {
	*rand.Rand
	// tidy gives each path, account and service one entry, so that a second run has nothing to do.
	tidy bool
	// packages are two names that the host's repositories have.
	packages []string
	used     map[string]bool
	setup    []string
}

func newGenerator(seed uint64, tidy bool, packages []string) *generator {
	return &generator{Rand: rand.New(rand.NewPCG(seed, 0)), tidy: tidy, packages: packages, used: map[string]bool{}}
}

func pick[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g *generator) percent(n int) bool { return g.IntN(100) < n }

// maybe sets key to one of the values, with a probability of percent.
func (g *generator) maybe(o object, percent int, key string, values ...any) {
	if g.percent(percent) {
		o[key] = pick(g, values...)
	}
}

// claim reports whether an entry may have a name.
func (g *generator) claim(name string) bool {
	free := !g.tidy || !g.used[name]
	g.used[name] = true
	return free
}

func quote(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }

func (g *generator) name() string {
	if g.tidy {
		return pick(g, "a", "b.conf", "with space", "é", "-dash", "q'$x", "d/x", "d/e/y", "D/x")
	}
	return pick(g, "a", "a", "a.bak", "b.conf", "with space", "é", "-dash", "q'$x",
		"d", "d/x", "d/e/y", "D/x", "app/one")
}

func (g *generator) initCase(seed uint64) Case {
	for range g.IntN(5) {
		g.addObstacle()
	}
	c := Case{Seed: seed, Init: object{}}
	if g.percent(60) {
		c.Init["config"] = g.config()
	} else {
		g.addSets(&c)
	}
	c.Setup = g.setup
	return c
}

func (g *generator) addSets(c *Case) {
	for _, name := range []string{"one", "two", "three"} {
		c.Init[name] = g.config()
	}
	sets := object{
		"default": []any{"two", object{"ConfigSet": "inner"}}, "inner": []any{"one", "three"}, "single": "one",
	}
	if !g.tidy {
		g.maybe(sets, 30, "inner", []any{"one", "one"}, []any{}, []any{object{"ConfigSet": "single"}, "two"})
		g.maybe(sets, 3, "single", "missing", []any{object{"ConfigSet": "single"}})
		c.Sets = pick(g, "", "", "inner", "single,default", "inner,inner")
	}
	c.Init["configSets"] = sets
}

// addObstacle puts something where an entry may want to be.
func (g *generator) addObstacle() {
	path := quote("./" + g.name())
	create := pick(g,
		"printf old >"+path, "printf old >"+path, "printf 'one\\n' >"+path, "mkdir "+path,
		"ln -s "+dir+"/target "+path, "ln target "+path)
	if g.percent(3) {
		create = "ln -s nowhere " + path
	}
	line := fmt.Sprintf("mkdir -p \"$(dirname %s)\" && %s", path, create)
	if g.percent(40) && !strings.HasPrefix(create, "ln -s") {
		line += fmt.Sprintf(" && chown %s %s", pick(g, "root", "daemon:daemon", "root:daemon"), path)
		line += fmt.Sprintf(" && chmod %s %[2]s", pick(g, "600", "755", "444", "666"), path)
	}
	g.setup = append(g.setup, line)
}

func (g *generator) config() object {
	c := object{}
	for _, section := range []struct {
		name    string
		percent int
		add     func(section, config object)
	}{
		{"packages", 2, g.addPackage},
		{"groups", 15, g.addGroup},
		{"users", 15, g.addUser},
		{"sources", 20, g.addSource},
		{"files", 80, g.addFile},
		{"commands", 40, g.addCommand},
		{"services", 15, g.addService},
	} {
		if !g.percent(section.percent) {
			continue
		}
		entries := object{}
		for range 1 + g.IntN(3) {
			section.add(entries, c)
		}
		c[section.name] = entries
	}
	g.maybe(c, 3, "comment", "an unknown key")
	return c
}

func (g *generator) addPackage(section, _ object) {
	manager := pick(g, "apt", "yum")
	if g.claim(manager) {
		section[manager] = object{pick(g, g.packages...): pick[any](g, []any{}, "")}
	}
}

func (g *generator) addGroup(section, _ object) {
	i := g.IntN(2)
	group := object{}
	g.maybe(group, 50, "gid", fmt.Sprint(4000+i), 4000+i)
	if name := fmt.Sprint("case-g", i); g.claim(name) {
		section[name] = group
	}
}

func (g *generator) addUser(section, config object) {
	i := g.IntN(2)
	user := object{}
	g.maybe(user, 50, "uid", fmt.Sprint(5000+i))
	g.maybe(user, 40, "homeDir", dir+"/home", "/nonexistent")
	g.maybe(user, 50, "groups", []any{"daemon"}, []any{"daemon", "adm"}, []any{})
	if groups := keysOf(config, "groups"); len(groups) > 0 {
		g.maybe(user, 50, "groups", groups)
	}
	if name := fmt.Sprint("case-u", i); g.claim(name) {
		section[name] = user
	}
}

func keysOf(config object, section string) []any {
	entries, _ := config[section].(object)
	keys := []any{}
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		keys = append(keys, key)
	}
	return keys
}

func (g *generator) addSource(section, _ object) {
	target := pick(g, "app", "new/deep/app")
	if !g.tidy {
		target = pick(g, target, "app/", "d")
	}
	if !g.claim(target) {
		return
	}
	archive := fmt.Sprint(dir, ".in/", len(g.setup))
	script := []string{"(mkdir " + archive + ".d", "cd " + archive + ".d", "mkdir -m " + pick(g, "755", "700") + " e"}
	for _, member := range []string{"one", "x", "e/y", "with space"} {
		if g.percent(60) {
			script = append(script, fmt.Sprintf("echo %d >%s", g.IntN(2), quote(member)),
				fmt.Sprintf("chmod %s %s", pick(g, "644", "755", "600"), quote(member)))
		}
	}
	pack := "zip -qr - * >" + archive
	if g.percent(70) {
		script = append(script, pick(g, "true", "ln -s e/y link", "echo h >hard && ln hard hard2", "chown -R daemon e"))
		pack = fmt.Sprintf("tar --sort=name -c%sf %s %s", pick(g, "", "z", "j", "J"), archive, pick(g, "*", "."))
	}
	g.setup = append(g.setup, strings.Join(append(script, pack+")"), " && "))
	section[dir+"/"+target] = archive
}

func (g *generator) addFile(section, config object) {
	f := object{"content": pick[any](g, "one\n", "one\n", "two", "é\r\n\t", " ", "{{x}}",
		object{"b": "1", "a": []any{"é", object{}}}, []any{"x"})}
	switch kind := g.IntN(20); {
	case kind < 2:
		f["content"] = base64.StdEncoding.EncodeToString([]byte(pick(g, "one\n", "\x00\xff"))) + pick(g, "", "\n")
		f["encoding"] = "base64"
	case kind < 5:
		f["content"] = pick(g, "{{x}} {{{x}}}", "{{#l}}<{{.}}>{{/l}}", "{{^no}}\n  {{o.k}}\n{{/no}}\n",
			"{{! c }}{{missing}}")
		f["context"] = object{"x": `<a&"b">`, "l": []any{"1", "2"}, "o": object{"k": "v"}}
	}
	g.maybe(f, 60, "mode", "000644", "000600", "000755", "644", "0400", "100640", "001777")
	g.maybe(f, 25, "owner", append(keysOf(config, "users"), "root", "daemon")...)
	g.maybe(f, 25, "group", append(keysOf(config, "groups"), "root", "daemon")...)
	if g.percent(12) && g.claim("target") {
		f = object{"content": dir + "/target", "mode": pick(g, "120644", "120755")}
		g.maybe(f, 10, "content", "target")
	}
	if !g.tidy {
		g.maybe(f, 2, pick(g, "mode", "owner", "content", "encoding"), "", "nine", nil, 644)
	}
	if name := g.name(); g.claim(name) {
		section[dir+"/"+name] = f
	}
}

func (g *generator) addCommand(section, _ object) {
	name := pick(g, "10", "2", "a", "B", "é", "01 first")
	note := fmt.Sprintf(`echo "%s $PWD $V $(umask)" >>%s.in/events`, name, dir)
	c := object{"command": pick[any](g, note, note, []any{"/bin/sh", "-c", note})}
	g.maybe(c, 30, "env", object{"V": "a b"}, object{"V": "$HOME", "PATH": "/bin"}, object{})
	g.maybe(c, 30, "cwd", dir, "/tmp/", "~")
	g.maybe(c, 30, "test", "true", "false", "test -e "+dir+"/a", []any{"/bin/false"}, `test -n "$V"`)
	g.maybe(c, 10, "waitAfterCompletion", "0", "forever")
	if g.percent(10) {
		c["command"] = note + "; exit 3"
		c["ignoreErrors"] = pick[any](g, "true", true, "True")
		if !g.tidy {
			g.maybe(c, 30, "ignoreErrors", "false", "yes", "")
		}
	}
	section[name] = c
}

func (g *generator) addService(section, config object) {
	name := pick(g, serviceNames()...)
	if !g.claim(name) {
		return
	}
	s := object{}
	g.maybe(s, 60, "enabled", "true", "false", true)
	g.maybe(s, 70, "ensureRunning", "true", "true", "false")
	for _, watched := range []string{"files", "commands", "users", "groups"} {
		mayRestart := s["ensureRunning"] != "false" && (!g.tidy || watched != "commands")
		if keys := keysOf(config, watched); len(keys) > 0 && mayRestart {
			g.maybe(s, 50, watched, keys, keys[:1])
		}
	}
	manager := "systemd"
	if name == initScript {
		manager = "sysvinit"
	}
	if section[manager] == nil {
		section[manager] = object{}
	}
	section[manager].(object)[name] = s
	g.setup = append(g.setup, pick(g, "true", "systemctl start "+name, "systemctl enable --now "+name))
}

// hupCase returns a case for cfn-hup. Its resource is complete at the first poll and its actions succeed, because in
// other cases our cfn-hup deliberately does more than AWS's.
func (g *generator) hupCase(seed uint64) Case {
	c := Case{Seed: seed}
	for range 1 + g.IntN(3) {
		c.Hooks = append(c.Hooks, Hook{
			pick(g, "post.update", "post.add", "post.remove", "post.add, post.update,post.remove"),
			"Resources.Web" + pick(g, "", ".PhysicalResourceId", ".Metadata", ".Metadata.a",
				".Metadata.a.b", ".Metadata.c"),
		})
	}
	u := Update{Status: "CREATE_COMPLETE", PhysicalID: "i-1", Time: 1_700_000_000}
	for range 3 + g.IntN(3) {
		if g.percent(70) {
			u.Metadata = pick(g, "", "{}", `{"a": "1"}`, `{"a": "é"}`, `{"a": ""}`, `{"a": {"b": "1"}, "c": ["1"]}`,
				`{"c": ["1"], "a": {"b": "1"}}`, `{"a": {"b": {"x": "2"}}}`, `{"c": []}`)
		}
		u.PhysicalID = pick(g, u.PhysicalID, u.PhysicalID, "i-2")
		u.Time += int64(g.IntN(2))
		c.Updates = append(c.Updates, u)
		u.Status = pick(g, "UPDATE_COMPLETE", "UPDATE_COMPLETE", "UPDATE_COMPLETE", "UPDATE_IN_PROGRESS",
			"UPDATE_FAILED", "DELETE_COMPLETE")
	}
	return c
}
