package lint

import (
	"regexp"
	"slices"

	"example.com/cfn-bootstrap/initconfig"
)

var rebootsAtOnce = regexp.MustCompile(`(?m)(^|[;&] *)(sudo )?(\S*/)?(reboot|systemctl reboot|shutdown -r now)($|[ ;])`)

// checkReboots reports a helper that UserData would run after a config has rebooted the host. The helper would never
// run, since UserData doesn't run again.
func (l *linter) checkReboots(b boot) {
	for _, in := range b.userDataScripts() {
		if in.target != initconfig.Linux {
			continue
		}
		for i, c := range in.calls {
			run, _ := c.run() // an unknown run has no configs
			command, found := rebootIn(run.configs)
			later := slices.IndexFunc(in.calls[i+1:], func(c *call) bool { return c.applies() || c.signals() })
			if !found || later < 0 || c.Guarded {
				continue
			}
			lost := in.calls[i+1+later]
			const format = "command %s reboots the host, which may end UserData before this %s; " +
				"do all in one cfn-init, with --resumable --signal"
			if lost.applies() {
				l.report(initconfig.Warning, "cut-by-reboot", in.place(lost.Offset), format, command.Name, "cfn-init")
			} else {
				l.report(initconfig.Warning, "skipped-signal", in.place(lost.Offset), format, command.Name, "signal")
			}
			return
		}
	}
}

func rebootIn(configs []*initconfig.Config) (initconfig.Command, bool) {
	for _, c := range configs {
		for _, command := range c.Commands {
			if rebootsAtOnce.MatchString(command.Command.V.Shell) {
				return command, true
			}
		}
	}
	return initconfig.Command{}, false
}
