package lint

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/internal/format/hupconf"
	"example.com/cfn-bootstrap/internal/format/ini"
	"example.com/cfn-bootstrap/internal/format/template"
)

const hupMain = "/etc/cfn/cfn-hup.conf"

func isHookFile(name string) bool {
	return name == "/etc/cfn/hooks.conf" || path.Dir(name) == "/etc/cfn/hooks.d" && hupconf.IsHookFile(path.Base(name))
}

// hupSetup is cfn-hup's configuration among the files of an Init block.
type hupSetup struct {
	stack string
	hooks []hook
}

// hook is a cfn-hup hook, with the config that writes it. path and action keep their positions in the template.
type hook struct {
	hupconf.Hook
	config       string
	target       initconfig.Target
	path, action text
}

// iniFile is the content of one of cfn-hup's files.
type iniFile struct {
	text
	lines source
}

// valueOf returns an INI value as a text with positions. v.Pos is the position of the key, so the value starts after
// the next delimiter.
func (f iniFile) valueOf(v ini.Value) text {
	start := max(f.lines.offset(v.Pos), 0)
	return f.excerpt(start+strings.IndexAny(f.value[start:], "=:")+1, v.Text)
}

// checkHupFiles checks the cfn-hup configuration files that an Init block writes, and returns what they configure.
func (l *linter) checkHupFiles(in *initconfig.Init, metadata *document.Node) hupSetup {
	var setup hupSetup
	sections := map[string]int{}
	failsBoot := slices.ContainsFunc(in.Configs, startsHup)
	var skipped []initconfig.Diagnostic
	for _, c := range in.Configs {
		for _, f := range c.Files {
			role := linuxName(c, f)
			if role != hupMain && !isHookFile(role) || !f.Content.Set || f.Link {
				continue
			}
			written := l.writtenFile(metadata, c, f)
			content := written.Get("content")
			if !content.IsScalar() || len(content.Unknown) > 0 && written.Get("encoding") != nil {
				continue
			}
			if c.Target == initconfig.Windows { // undo the CRLF conversion, so that positions match
				f.Content.V = strings.ReplaceAll(f.Content.V, "\r\n", "\n")
			}
			file := iniFile{l.contentOf(f, content), newSource([]byte(f.Content.V))}
			l.checkMissingSub(&script{text: file.text, from: f.Name})
			var r ini.Reader
			var parsed ini.Config
			ok := r.Add(&parsed, f.Name, []byte(file.value))
			if ok && role == hupMain {
				setup.stack = hupconf.ReadMain(&r, &parsed, f.Name).API.Stack
				l.checkQuotedSettings(f.Name, file, parsed.Section("main"))
			} else if ok {
				for _, h := range hupconf.ReadHooks(&r, &parsed) {
					found := hook{h, c.Name, c.Target, file.valueOf(h.Path), file.valueOf(h.Action)}
					setup.hooks = append(setup.hooks, found)
				}
				for _, s := range parsed.Sections {
					sections[s.Name]++
				}
			}
			if !failsBoot {
				for i := range r.Problems {
					r.Problems[i].Severity = initconfig.Warning
				}
			}
			skipped = append(skipped, l.placeInSource(f.Name, file, r.Problems)...)
		}
	}
	for _, d := range skipped {
		// Another file may complete a section.
		merged := false
		for name, count := range sections {
			merged = merged || count > 1 && strings.Contains(d.Message, "["+name+"]")
		}
		if !merged {
			l.findings = append(l.findings, d)
		}
	}
	return setup
}

// startsHup reports whether a config starts cfn-hup, and so fails if cfn-hup can't start. It is false on Windows, where
// a service may start successfully and only then stop.
func startsHup(c *initconfig.Config) bool {
	return c.Target == initconfig.Linux && slices.ContainsFunc(c.Services, func(s initconfig.Service) bool {
		return strings.HasPrefix(s.Name, "cfn-hup") && s.EnsureRunning.V
	})
}

// contentOf returns a file's final content, with positions. After Mustache rendering, only the line numbers still match
// the template.
func (l *linter) contentOf(f initconfig.File, content *document.Node) text {
	written := l.textOf(content)
	switch {
	case f.Content.V == content.Text:
		return written
	case f.Context == nil:
		return fixedText(f.Content.V, content.Pos)
	}
	lines := newSource([]byte(content.Text))
	return text{f.Content.V, func(offset int) document.Pos {
		line := strings.Count(f.Content.V[:offset], "\n") + 1
		return written.place(max(lines.offset(document.Pos{Line: line}), 0))
	}}
}

func (l *linter) checkQuotedSettings(name string, file iniFile, main *ini.Section) {
	if main == nil {
		return
	}
	for _, key := range []string{"stack", "region", "url", "role", "credential-file"} {
		if v := main.Raw(key); v != nil && startsWithAny(v.Text, `"'`) {
			l.report(initconfig.Warning, "hup-config", file.valueOf(*v).place(0),
				"%s: cfn-hup takes the quotes as part of the %s; remove them", name, key)
		}
	}
}

// placeInSource moves the problems of an INI file to their positions in the template, and reports them. The problems
// about skipped hooks are returned instead, since another file may complete those hooks.
func (l *linter) placeInSource(name string, f iniFile, problems []initconfig.Diagnostic) []initconfig.Diagnostic {
	var skipped []initconfig.Diagnostic
	for _, d := range problems {
		start := max(f.lines.offset(d.Pos), 0)
		line, _, _ := strings.Cut(f.value[start:], "\n")
		if template.HasUnknown(line) || strings.Contains(line, "${") {
			// A computed value may make the line valid. But text after [main] is lost whatever its value: it means that
			// YAML has folded the lines into one.
			if !strings.HasPrefix(line, "[main] ") {
				continue
			}
			d.Severity = initconfig.Warning
			d.Message += "; what follows [main] must start a new line"
		}
		isSkipped := d.Code == hupconf.CodeSkipped
		d.Code = "hup-config"
		d.Message = fmt.Sprintf("%s, line %d: %s", name, d.Pos.Line, d.Message)
		d.Pos = f.place(start)
		if isSkipped {
			d.Severity = initconfig.Warning
			skipped = append(skipped, d)
		} else {
			l.findings = append(l.findings, d)
		}
	}
	return skipped
}

// checkHookPaths checks that what each hook watches exists. A broken hook doesn't fail the boot, so it is only a
// warning.
func (l *linter) checkHookPaths(setup hupSetup) {
	if setup.stack != "" && !l.template.IsOwnStack(setup.stack) {
		return
	}
	for _, h := range setup.hooks {
		if h.Every > 0 || !isLiteral(h.Resource) {
			continue
		}
		from := "hook [" + h.Name + "]"
		pos := h.path.place(len("Resources."))
		resource := l.template.Resource(h.Resource)
		if resource == nil {
			l.reportNoResource(initconfig.Warning, pos, from+" watches", h.Resource)
			continue
		}
		if h.Part != hupconf.Metadata || l.template.MayHideResources() || template.HasUnknown(h.Below) ||
			h.Has(hupconf.Add) || h.Has(hupconf.Remove) {
			continue
		}
		watched := resource.Get("Metadata")
		first, _, _ := strings.Cut(h.Below, ".")
		if watched == nil || first == initconfig.InitKey && watched.Get(first) == nil {
			l.report(initconfig.Warning, "empty-hook-path", pos,
				"%s will never fire: there is nothing at %s%s", from, h.Path.Text, l.template.Hint(""))
		}
	}
}
