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

// parse reads each config for the resource's system, but one that is plainly for Windows for that:
// a configSet for each is a way to serve both from one resource.
func (l *linter) parse(metadata *document.Node) *initconfig.Init {
	return initconfig.ParseEach(metadata, func(config *document.Node) initconfig.Target {
		if template.IsWindowsConfig(config) {
			return initconfig.Windows
		}
		return l.target
	})
}

// targetOf returns the system that a resource runs. image is what names its AMI.
func targetOf(userData, metadata *document.Node, image string) initconfig.Target {
	if template.IsWindows(userData, metadata) || strings.Contains(image, "/ami-windows-") {
		return initconfig.Windows
	}
	return initconfig.Linux
}

// linuxName returns the name that one of cfn-hup's files has on Linux.
func linuxName(c *initconfig.Config, f initconfig.File) string {
	if rest, ok := strings.CutPrefix(c.Target.PathKey(f.Name), "c:/cfn/"); ok && c.Target == initconfig.Windows {
		return "/etc/cfn/" + rest
	}
	return f.Name
}

var (
	// shellMark is what starts a Windows script in UserData: a tag, or a task's type for EC2Launch v2.
	shellMark = regexp.MustCompile(`<(script|powershell)>|type:\s*"?(batch|powershell)`)
	// Each shell's wrong spellings. In PowerShell, $? is True or False.
	wrongInCmd        = regexp.MustCompile(`(?i)^["']?(\$\?|\$LASTEXITCODE)["']?(\s|$|<)`)
	wrongInPowerShell = regexp.MustCompile(`(?i)^["']?(\$\?|%ERRORLEVEL%)["']?(\s|$|<)`)
)

// windowsStatus finds a cfn-signal -e with another shell's spelling of the exit status.
func (l *linter) windowsStatus(s *script, c *call) {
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
			"%s is no exit status in %s, so cfn-signal refuses it; write %s", match[1], name, right)
	}
}

// earlySignal finds a cfn-signal after a run that AWS's cfn-init leaves, with status 0, to wait for a reboot.
func (l *linter) earlySignal(in *script, initCall *call, run applied) bool {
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

// systemMarks finds UserData that isn't marked as a script for the instance's system, and so never runs.
func (l *linter) systemMarks(userData *document.Node, image string) {
	if userData == nil || isComputedLater(strings.TrimSpace(userData.Text)) {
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
