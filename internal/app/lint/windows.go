package lint

import (
	"regexp"
	"slices"
	"strings"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/internal/format/template"
	"example.com/cfn-bootstrap/internal/text/awsname"
)

// parse parses the Init block for the resource's operating system. A config that is clearly for Windows is always
// parsed for Windows, since one resource can serve both systems with a configSet for each.
func (l *linter) parse(metadata *document.Node) *initconfig.Init {
	return initconfig.ParseEach(metadata, func(config *document.Node) initconfig.Target {
		if template.IsWindowsConfig(config) {
			return initconfig.Windows
		}
		return l.target
	})
}

// targetOf returns the operating system that a resource runs. image is the text that names its AMI.
func targetOf(userData, metadata *document.Node, image string) initconfig.Target {
	if template.IsWindows(userData, metadata) || strings.Contains(image, "/ami-windows-") {
		return initconfig.Windows
	}
	return initconfig.Linux
}

// linuxName returns a file's path, translating c:\cfn on Windows to /etc/cfn, so that cfn-hup's files have one name.
func linuxName(c *initconfig.Config, f initconfig.File) string {
	if rest, ok := strings.CutPrefix(c.Target.PathKey(f.Name), "c:/cfn/"); ok && c.Target == initconfig.Windows {
		return "/etc/cfn/" + rest
	}
	return f.Name
}

var (
	// shellMark is what starts a Windows script in UserData: a tag, or a task's type for EC2Launch v2.
	shellMark = regexp.MustCompile(`<(script|powershell)>|type:\s*"?(batch|powershell)`)
	// The wrong spellings of the exit status in each shell. In PowerShell, $? is True or False.
	wrongInCmd        = regexp.MustCompile(`(?i)^["']?(\$\?|\$LASTEXITCODE)["']?(\s|$|<)`)
	wrongInPowerShell = regexp.MustCompile(`(?i)^["']?(\$\?|%ERRORLEVEL%)["']?(\s|$|<)`)
)

// checkWindowsStatus finds a cfn-signal -e with another shell's spelling of the exit status.
func (l *linter) checkWindowsStatus(s *script, c *call) {
	code, given := c.item("exit-code")
	if !given || c.faulty {
		return
	}
	offset := c.valueOffset(code)
	before := strings.ToLower(s.value[:offset])
	marks := shellMark.FindAllString(before, -1)
	mayChangeShell := containsAny(lastLine(before), "powershell ", "powershell.exe", "pwsh", "cmd ", "cmd.exe")
	if mayChangeShell || len(marks) == 0 && s.config == "" {
		return
	}
	name, wrong, right := "cmd.exe", wrongInCmd, "%ERRORLEVEL%"
	if len(marks) > 0 && strings.Contains(marks[len(marks)-1], "powershell") {
		name, wrong, right = "PowerShell", wrongInPowerShell, "$LASTEXITCODE"
	}
	written := strings.TrimPrefix(strings.TrimPrefix(s.value[offset:], "--exit-code="), "-e")
	if match := wrong.FindStringSubmatch(written); match != nil {
		l.report(s.callSeverity(c), "wrong-status", s.place(offset),
			"%s is not the exit status in %s, so cfn-signal refuses it; write %s", match[1], name, right)
	}
}

// reportEarlySignal adds a finding and returns true if a signal follows a run that waits for a reboot. AWS's cfn-init
// exits with status 0 at that point, so the signal would come too early.
func (l *linter) reportEarlySignal(in *script, initCall *call, run applied) bool {
	signal := slices.IndexFunc(in.calls, func(c *call) bool { return c.Offset > initCall.Offset && c.signals() })
	for _, config := range run.configs {
		for _, command := range config.Commands {
			if command.WaitsForReboot && signal >= 0 {
				l.report(initconfig.Warning, "early-signal", in.place(in.calls[signal].Offset),
					"AWS's cfn-init exits 0 when command %s waits for its reboot, so this signals SUCCESS "+
						"before the rest has run; signal from the last command, or install cfn-bootstrap", command.Name)
				return true
			}
		}
	}
	return false
}

// checkWindowsTags reports Windows UserData that would never run: its <script> or <powershell> tag is missing or
// unclosed, or the image isn't Windows.
func (l *linter) checkWindowsTags(userData *document.Node, image string) {
	if userData == nil || startsWithUnknown(strings.TrimSpace(userData.Text)) {
		return
	}
	text := strings.ToLower(userData.Text)
	stock, isStock := awsname.IdentifyImage(image)
	mark := shellMark.FindStringSubmatch(text)
	var problem string
	switch {
	case l.target != initconfig.Windows, strings.TrimSpace(text) == "":
	case isStock && stock.System != awsname.Windows:
		problem = "is for Windows, but the image is " + stock.Name
	case mark == nil && !containsAny(text, "task:", "#ps1", "rem cmd", "<script ", "<powershell "):
		problem = "has neither <script> nor <powershell>, so Windows won't run it"
	case mark != nil && mark[1] != "" && !strings.Contains(text, "</"+mark[1]+">"):
		problem = "lacks its closing </" + mark[1] + ">, so Windows won't run it"
	}
	if problem != "" {
		l.report(initconfig.Warning, "bad-userdata", l.textOf(userData).place(0), "UserData %s", problem)
	}
}
