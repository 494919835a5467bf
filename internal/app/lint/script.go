package lint

import (
	"slices"
	"strings"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/internal/format/shell"
	"example.com/cfn-bootstrap/internal/format/template"
)

// script is shell text that an instance will run.
type script struct {
	text
	// from names it in messages, and config is the config that holds it, unless it is UserData.
	from, config string
	// vital tells that the boot fails if the script does, and optional that a test decides whether it runs.
	vital, optional bool
	isHook          bool
	target          initconfig.Target
	// environment holds the variables that it is given, as NAME=value.
	environment string

	// What [linter.script] finds out.
	trace shell.Trace
	calls []*call
}

// severity is that of a fault which makes the script fail.
func (s *script) severity() initconfig.Severity {
	if s.vital {
		return initconfig.Error
	}
	return initconfig.Warning
}

// callAt returns the call of a helper that a command of the trace is, or nil.
func (s *script) callAt(command *shell.Command) *call {
	if i := slices.IndexFunc(s.calls, func(c *call) bool { return c.traced == command }); i >= 0 {
		return s.calls[i]
	}
	return nil
}

// callSeverity is that of a helper's command line that can't work. A
// script may well do without cfn-get-metadata, and a test may skip the line.
func (s *script) callSeverity(c *call) initconfig.Severity {
	if s.config != "" || c.Guarded || c.Untaken || c.Program() != "cfn-init" && c.Program() != "cfn-signal" {
		return initconfig.Warning
	}
	return s.severity()
}

// initScripts returns the scripts of an Init block: its commands, their tests, and its hooks' actions.
func (l *linter) initScripts(in *initconfig.Init, metadata *document.Node, hooks []hook) []*script {
	var scripts []*script
	used := namesOf(configsOf(in, l.ConfigSets))
	for _, c := range in.Configs {
		for _, command := range c.Commands {
			written := l.lookup.Get(l.writtenConfig(metadata, c), "commands", command.Name)
			s := script{config: c.Name, target: c.Target}
			for _, variable := range command.Env {
				s.environment += variable.V + "\n"
			}
			if command.Test.Set {
				test := s
				test.text = commandText(written.Get("test"), l.textOf)
				test.from = "the test of " + command.Name
				test.optional = true
				scripts = append(scripts, &test)
			}
			if command.Command.Set {
				s.text = commandText(written.Get("command"), l.textOf)
				s.from = "command " + command.Name
				s.optional = command.Test.Set || command.IgnoreErrors.V
				s.vital = !s.optional && used[c.Name]
				scripts = append(scripts, &s)
			}
		}
	}
	for _, h := range hooks {
		action := &script{text: h.action, from: "hook [" + h.Name + "]", config: h.config, isHook: true}
		action.target = h.target
		scripts = append(scripts, action)
	}
	return scripts
}

// commandText returns a command as shell text, also if it is a list of arguments.
func commandText(n *document.Node, textOf func(*document.Node) text) text {
	if len(n.Items) == 0 {
		return textOf(n)
	}
	var args []text
	for _, item := range n.Items {
		args = append(args, quoted(textOf(item)))
	}
	return joinTexts(args, " ")
}

func quoted(t text) text {
	value := "'" + strings.ReplaceAll(t.value, "'", `'\''`) + "'"
	return text{value, func(offset int) document.Pos {
		added := len("'") + len(`\''`)*strings.Count(value[:offset], `'\''`)
		return t.place(max(offset-added, 0))
	}}
}

// script checks what can be told from a script alone.
func (l *linter) script(s *script) {
	if s.target == initconfig.Windows {
		s.trace = shell.ScanWindows(s.value)
	} else {
		s.trace = shell.Follow(s.value, usualOutcome)
	}
	l.syntaxErrors(s)
	if s.trace.PastLimits {
		l.report(initconfig.Warning, "unread-script", s.place(0),
			"%s is past the check's limits, so mistakes in it may be missed", s.from)
	}
	for i, command := range s.trace.Commands {
		c := l.parseCall(command)
		if c == nil {
			continue
		}
		s.calls = append(s.calls, c)
		if i+1 < len(s.trace.Commands) {
			l.brokenLine(s, c, s.trace.Commands[i+1])
		}
		if !c.faulty {
			l.flags(s, c)
		}
		if s.target == initconfig.Windows {
			l.windowsStatus(s, c)
		}
	}
	if !s.isHook { // whose whole file has been looked at
		l.missingSub(s)
	}
	l.lostDollars(s)
}

func (l *linter) syntaxErrors(s *script) {
	if len(s.trace.Errors) == 0 {
		return
	}
	// What isn't known may be a variable's name, or the number in some arithmetic.
	if named := template.ReplaceUnknown(s.value, func(string) string { return "x" }); named != s.value &&
		len(shell.Follow(named, usualOutcome).Errors) == 0 {
		return
	}
	for _, fault := range s.trace.Errors {
		severity := initconfig.Warning
		if fault.Fatal {
			severity = s.severity()
		}
		// ${Bucket.Arn} is no shell, but that is not the news.
		if len(l.unsubstituted(s)) == 0 || fault.Fatal {
			l.report(severity, "shell-syntax", s.place(fault.Offset), "%s doesn't parse: %s", s.from, fault.Message)
		}
	}
}

// isLiteral reports whether a text is the same when the instance boots.
func isLiteral(text string) bool {
	return text != "" && !strings.ContainsAny(text, "$`\\{%"+shell.Unknown) && !template.HasUnknown(text)
}
