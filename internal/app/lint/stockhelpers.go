package lint

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/internal/format/shell"
	"example.com/cfn-bootstrap/internal/text/awsname"
)

// helperSet is the best set of helpers that a host may have at some point of its boot. The values are ordered.
type helperSet int

const (
	noHelpers helperSet = iota
	awsHelpers
	ourHelpers
)

var (
	// AWS's package is called aws-cfn-bootstrap. Our rpm has that name too, but can come only from a file or an added
	// repository.
	ourName         = regexp.MustCompile(`(?i)(^|[^-\w])cfn.?bootstrap`)
	addedRepository = regexp.MustCompile(`yum\.repos\.d|config-manager|yum_repos|--repofrompath`)
	anyHelpersName  = regexp.MustCompile(`(?i)cfn.?(bootstrap|tools)`)
)

// helpersNamedIn returns the helpers that a text may install, going by the names in it.
func helpersNamedIn(text string) helperSet {
	var code strings.Builder
	for line := range strings.Lines(text) {
		if !isComment(line) {
			code.WriteString(line)
		}
	}
	switch {
	case ourName.MatchString(code.String()), addedRepository.MatchString(code.String()):
		return ourHelpers
	case anyHelpersName.MatchString(code.String()):
		return awsHelpers
	}
	return noHelpers
}

// installedBy returns the helpers that a command may install. before is what the script has done up to that command.
func installedBy(c *shell.Command, before *effects) helperSet {
	line := commandLine(c)
	if isAmong(c.Program(), "echo printf logger") && c.Output.Text == "" && !c.Piped {
		return noHelpers
	}
	if named := helpersNamedIn(line + "\n" + c.Input.Text + "\n" + c.Output.Text); named != noHelpers {
		return named
	}
	hasUnnamedFile := slices.ContainsFunc(c.Args[1:], func(arg shell.Word) bool {
		return !strings.HasPrefix(arg.Text, "-") && !isLiteral(path.Base(arg.Text))
	})
	installs := isAmong(c.Program(), "yum dnf rpm apt apt-get dpkg zypper pip pip3 easy_install msiexec")
	unpacks := before.downloads && (isAmong(c.Program(), "tar unzip install") || strings.Contains(line, "/opt/aws/bin"))
	if installs && hasUnnamedFile || unpacks || before.runsUnseenCode() {
		return ourHelpers
	}
	return noHelpers
}

// installedByConfigs returns the helpers that a run may install, which later runs can then use.
func (l *linter) installedByConfigs(run applied) helperSet {
	installed := noHelpers
	for _, c := range run.configs {
		installed = max(installed, cached(run.installs, c, func() (named helperSet) {
			eachText(l.writtenConfig(run.served, c), func(text string) { named = max(named, helpersNamedIn(text)) })
			return named
		}))
	}
	return installed
}

// checkStockHelpers follows a boot on a stock image, and reports the first use of helpers that aren't installed yet.
func (l *linter) checkStockHelpers(b boot) {
	image, _ := b.Image(b.id)
	stock, known := awsname.IdentifyImage(image)
	if !known || b.userData == nil || b.isHidden() {
		return
	}
	for _, in := range b.userDataScripts() {
		// The other parts of UserData may run before this script.
		has := helpersNamedIn(strings.Replace(b.userData.Text, in.value, "", 1))
		if stock.HasHelpers {
			has = max(has, awsHelpers)
		}
		if in.target == initconfig.Windows { // Windows scripts aren't followed, so the order is unknown
			has = max(has, helpersNamedIn(in.value))
		}
		if l.followHelpers(b, stock, in, has) {
			return
		}
	}
}

// followHelpers walks a script, starting with the helpers in has, and reports the first call that needs more than is
// installed by then. It returns true if it added a finding.
func (l *linter) followHelpers(b boot, stock awsname.StockImage, in *script, has helperSet) bool {
	done := &effects{}
	for _, command := range in.trace.Commands {
		c := in.callAt(command)
		switch {
		case has == ourHelpers:
			return false
		case c == nil && command.Program() != "":
			done.noteCommand(in, command)
			has = max(has, installedBy(command, done))
		case c == nil, c.faulty, c.Untaken:
		case has == noHelpers && !c.Guarded:
			l.report(in.callSeverity(c), "missing-helpers", in.place(c.Offset),
				"the image of %s is %s, which has no %s, and nothing installs it before this",
				b.id, stock.Name, c.Program())
			return true
		case has == awsHelpers && l.needsOurs(b, stock, in, c):
			return true
		default:
			run, _ := c.run() // an unknown run has no configs
			has = max(has, l.installedByConfigs(run))
			if has == awsHelpers && run.id == b.id && l.configsNeedOurs(b, stock, run) {
				return true
			}
		}
	}
	return false
}

// configsNeedOurs applies [linter.needsOurs] to the calls in a run's commands and hooks.
func (l *linter) configsNeedOurs(b boot, stock awsname.StockImage, run applied) bool {
	runs := namesOf(run.configs)
	return slices.ContainsFunc(b.scripts, func(in *script) bool {
		needsOurs := func(c *call) bool { return l.needsOurs(b, stock, in, c) }
		return runs[in.config] && slices.ContainsFunc(in.calls, needsOurs)
	})
}

// needsOurs adds a finding and returns true if AWS's helpers would refuse a call, or get it wrong.
func (l *linter) needsOurs(b boot, stock awsname.StockImage, in *script, c *call) bool {
	refuse := func(pos document.Pos, what string) bool {
		l.report(in.callSeverity(c), "missing-helpers", pos,
			"%s needs cfn-bootstrap, but the image of %s is stock %s, and nothing installs it before %s runs; "+
				"install it in UserData, or use an image that has it", what, b.id, stock.Name, c.Program())
		return true
	}
	if c.traced != c.Command {
		return refuse(in.place(c.Offset), "this command")
	}
	for _, item := range c.items {
		if item.Flag != "" && item.Err == nil && !item.Frozen {
			return refuse(in.place(c.args[item.First].Offset()), "--"+item.Flag)
		}
	}
	run, ok := c.run()
	if !ok {
		return false
	}
	if pos, found := l.firstSecret(run); found {
		return refuse(pos, "a reference to a secret")
	}
	return in.target == initconfig.Windows && l.reportEarlySignal(in, c, run)
}
