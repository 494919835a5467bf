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
	// from names the script in messages. config is the config that holds it, or "" for UserData.
	from, config string
	// vital is true if the boot fails when the script does. optional is true for a command's test, and for a command
	// that has a test or ignoreErrors.
	vital, optional bool
	isHook          bool
	target          initconfig.Target
	// environment holds the variables that the script is given, as lines of NAME=value.
	environment string

	// [linter.checkScript] sets these.
	trace shell.Trace
	calls []*call
}

// severity returns the severity of a mistake that makes the script fail.
func (s *script) severity() initconfig.Severity {
	if s.vital {
		return initconfig.Error
	}
	return initconfig.Warning
}

// callAt returns the helper call for a command in the trace, or nil if the command is not one.
func (s *script) callAt(command *shell.Command) *call {
	if i := slices.IndexFunc(s.calls, func(c *call) bool { return c.traced == command }); i >= 0 {
		return s.calls[i]
	}
	return nil
}

// callSeverity returns the severity of a mistake that makes a helper call fail. It can be an error only for cfn-init or
// cfn-signal in UserData, and only if no test may skip the call. A script may well do without the other helpers.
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

// commandText returns a config's command as shell text. A list of arguments is quoted and joined.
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

// checkScript traces a script, finds its helper calls, and runs the checks that need only the script itself.
func (l *linter) checkScript(s *script) {
	if s.target == initconfig.Windows {
		s.trace = shell.ScanWindows(s.value)
	} else {
		s.trace = shell.Follow(s.value, usualOutcome)
	}
	l.checkSyntax(s)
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
			l.checkBrokenLine(s, c, s.trace.Commands[i+1])
		}
		if !c.faulty {
			l.checkFlags(s, c)
		}
		if s.target == initconfig.Windows {
			l.checkWindowsStatus(s, c)
		}
	}
	if !s.isHook { // checkHupFiles has covered the hook's whole file
		l.checkMissingSub(s)
	}
	l.checkDollars(s)
}

func (l *linter) checkSyntax(s *script) {
	if len(s.trace.Errors) == 0 {
		return
	}
	// A placeholder may stand for a variable's name or for a number in arithmetic, so see if a plain name parses.
	if named := template.ReplaceUnknown(s.value, func(string) string { return "x" }); named != s.value &&
		len(shell.Follow(named, usualOutcome).Errors) == 0 {
		return
	}
	for _, fault := range s.trace.Errors {
		severity := initconfig.Warning
		if fault.Fatal {
			severity = s.severity()
		}
		// An unsubstituted ${Bucket.Arn} isn't valid shell, but the no-sub finding explains that better.
		if len(l.unsubstituted(s)) == 0 || fault.Fatal {
			l.report(severity, "shell-syntax", s.place(fault.Offset), "%s doesn't parse: %s", s.from, fault.Message)
		}
	}
}

// isLiteral reports whether text is not empty, and has nothing that CloudFormation or a shell may still expand.
func isLiteral(text string) bool {
	return text != "" && !strings.ContainsAny(text, "$`\\{%"+shell.Unknown) && !template.HasUnknown(text)
}
