package lint

import (
	"path"
	"slices"
	"strings"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/internal/format/shell"
)

// effects is what UserData or a config may do, in any scenario.
type effects struct {
	runs    []initRun
	signals []signal
	// gated holds the resources whose Metadata is applied with --gate.
	gated []string
	// hupFile is the position at which cfn-hup.conf is written, or the zero Pos.
	hupFile   document.Pos
	startsHup bool
	// runsAny and signalsAny are true if there may be a run or a signal whose command line the check can't read, so it
	// could be for any resource. hidden is true if there is a whole script that the check can't read.
	runsAny, signalsAny, hidden bool
	// downloads is true if something is downloaded, and runsFile if a file is executed. Together they may mean a script
	// that the check can't read.
	downloads, runsFile bool
}

// signal is a signal that a script sends. to is the logical id of the resource or handle, or "" for a handle from
// outside the template. id is the value of --id, or "".
type signal struct{ to, id string }

// initRun is a run of cfn-init. sets is nil if they are not known.
type initRun struct {
	resource string
	sets     []string
}

func (e *effects) add(other *effects) {
	e.runs = append(e.runs, other.runs...)
	e.signals = append(e.signals, other.signals...)
	e.gated = append(e.gated, other.gated...)
	if other.hupFile != (document.Pos{}) {
		e.hupFile = other.hupFile
	}
	e.startsHup = e.startsHup || other.startsHup
	e.runsAny = e.runsAny || other.runsAny
	e.signalsAny = e.signalsAny || other.signalsAny
	e.hidden = e.hidden || other.hidden
	e.downloads = e.downloads || other.downloads
	e.runsFile = e.runsFile || other.runsFile
}

func (e *effects) signalsTo(id string) bool {
	return slices.ContainsFunc(e.signals, func(sent signal) bool { return sent.to == id })
}

// maySignalUnseen reports whether there may be a signal that the check can't see. It assumes that a script with a
// visible signal has no hidden one as well.
func (e *effects) maySignalUnseen() bool {
	return e.signalsAny || (e.hidden || e.downloads) && len(e.signals) == 0
}

func (e *effects) runsUnseenCode() bool { return e.hidden || e.downloads && e.runsFile }

// mentions reports whether a text has one of the words outside its comments.
func mentions(text string, words ...string) bool {
	for line := range strings.Lines(text) {
		if !isComment(line) && containsAny(line, words...) {
			return true
		}
	}
	return false
}

// noteText records the possible effects of text that may be run, but can't be followed. It goes by keywords.
func (e *effects) noteText(text string) {
	text = strings.NewReplacer("cfn-init.log", "", "cfn-init-cmd.log", "", "cfn-hup.log", "", "cfn-hup.conf", "").
		Replace(text)
	runs := mentions(text, "cfn-init", "cfn-bootstrap init")
	e.runsAny = e.runsAny || runs
	e.signalsAny = e.signalsAny || runs && mentions(text, "--signal", "--gate") ||
		mentions(text, "cfn-signal", "cfn-bootstrap signal", "CFN_INIT_SIGNAL")
	e.startsHup = e.startsHup || runs && mentions(text, "--watch") || mentions(text, "cfn-hup", "cfn-bootstrap hup")
	e.downloads = e.downloads || mentions(text, "curl ", "wget ", "s3 cp", "s3 sync", "git clone")
}

// noteFile records the possible effects of writing a file. cfn-hup's own files, such as its hooks and its unit, start
// nothing just by existing.
func (e *effects) noteFile(name, content string, pos func() document.Pos) {
	switch {
	case name == hupMain:
		e.hupFile = pos()
	case isHookFile(name), strings.HasPrefix(path.Base(name), "cfn-hup") && !strings.Contains(name, "cron"):
	default:
		e.noteText(content)
	}
}

func (e *effects) noteConfig(c *initconfig.Config, written *document.Node) {
	e.downloads = e.downloads || len(c.Sources) > 0
	e.hidden = e.hidden || written.Get("Fn::Transform") != nil || written != nil && len(written.Unknown) > 0
	for _, f := range c.Files {
		e.downloads = e.downloads || f.Source.Set
		if !f.Link {
			e.noteFile(linuxName(c, f), f.Content.V, func() document.Pos { return f.Pos })
		}
	}
	for _, s := range c.Services {
		// A trigger starts a service that isn't running.
		starts := s.EnsureRunning.V || !s.EnsureRunning.Set && len(s.Triggers) > 0
		running := written.Get("services").Get(s.Manager).Get(s.Name).Get("ensureRunning")
		if strings.HasPrefix(s.Name, "cfn-hup") && (starts || running != nil && len(running.Unknown) > 0) {
			e.startsHup = true
		}
	}
}

// noteScript records everything that a script does, except for its calls of the helpers.
func (e *effects) noteScript(s *script) {
	if s.trace.Partial {
		e.noteText(s.value)
	}
	if s.target == initconfig.Windows { // Windows has too many ways to fetch and run other code
		e.hidden = true
		return
	}
	e.signalsAny = e.signalsAny || mentions(s.value+"\n"+s.environment, "CFN_INIT_SIGNAL")
	for _, c := range s.trace.Commands {
		if s.callAt(c) == nil && c.Program() != "" {
			e.noteCommand(s, c)
		}
	}
}

func (e *effects) noteCommand(s *script, c *shell.Command) {
	line := commandLine(c)
	program := c.Program()
	switch {
	case isAmong(program, "cat tee echo printf"):
		file := c.Output.Text
		if program == "tee" {
			file = c.Args[len(c.Args)-1].Text
		}
		content := c.Input.Text
		if program == "echo" || program == "printf" {
			content = line
		}
		if file != "" && !containsAny(file, "/dev/", "/var/log/") || c.Piped && !pipesToLog(s, c) {
			e.noteFile(file, content, func() document.Pos { return s.place(c.Offset) })
		}
	case isAmong(program, inert+" chkconfig update-rc.d"):
	case isAmong(program, "systemctl service initctl") || containsAny(c.Args[0].Text, "/init.d/", "/init/"):
		starts := slices.ContainsFunc(c.Args, func(arg shell.Word) bool {
			return isAmong(arg.Text, "start restart reload-or-restart --now") || !isLiteral(arg.Text)
		})
		e.startsHup = e.startsHup || starts && (strings.Contains(line, "cfn-hup") || !isLiteral(line))
	case isAmong(program, "curl wget") && containsAny(line, "aws-cfn-bootstrap", "//169.254.", "localhost", "//127."):
	default:
		e.noteText(line + " \n" + c.Input.Text)
		e.hidden = e.hidden || !isLiteral(program)
		e.runsFile = e.runsFile || runsFile(c)
	}
}

// pipesToLog reports whether the command that reads c's output only logs it.
func pipesToLog(s *script, c *shell.Command) bool {
	rest := s.trace.Commands[slices.Index(s.trace.Commands, c)+1:]
	return len(rest) > 0 && (rest[0].Program() == "logger" ||
		rest[0].Program() == "tee" && strings.Contains(rest[0].Args[len(rest[0].Args)-1].Text, "log"))
}

// runsFile reports whether a command runs something that may not have come with the image or a package.
func runsFile(c *shell.Command) bool {
	program := c.Args[0].Text
	return shell.IsShell(program) || isAmong(c.Program(), ". source python python3 make ansible-playbook") ||
		strings.HasSuffix(program, ".sh") || strings.Contains(program, "/") && !isProgramPath(program)
}
