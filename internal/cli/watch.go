package cli

import (
	"errors"
	"path/filepath"
	"time"

	"github.com/spf13/pflag"

	"example.com/cfn-bootstrap/internal/app/hup"
	"example.com/cfn-bootstrap/internal/app/session"
	"example.com/cfn-bootstrap/internal/app/watch"
	"example.com/cfn-bootstrap/internal/format/ini"
	"example.com/cfn-bootstrap/internal/format/options"
	"example.com/cfn-bootstrap/internal/sys/platform"
)

// resolveWatch validates --watch and its related flags, and sets c.options.Watch.
func (c *initCommand) resolveWatch(s *session.Session) (err error) {
	if !c.Changed("watch") {
		if c.watchResumable || c.Changed("watch-secrets") {
			return errors.New("--watch-resumable and --watch-secrets need --watch")
		}
		return nil
	}
	if err := platform.RequireLinux("--watch", "have the Metadata set cfn-hup up"); err != nil {
		return err
	}
	interval, ok := ini.Duration(c.watch, time.Minute)
	switch {
	case !ok || interval < time.Second:
		return errors.New("--watch must be 1 or more minutes, or a duration of 1s or more such as 30s")
	case c.Changed("watch-secrets") && c.watchSecrets < time.Second:
		return errors.New("--watch-secrets must be a duration of 1s or more, such as 1h")
	case c.NArg() > 0 || c.options.Source.Template != "":
		return errors.New("--watch needs Metadata from a stack; if that was its interval, write --watch=INTERVAL")
	case c.aws.SecretKey != "" && c.aws.CredentialFile == "" && c.aws.Role == "":
		return errors.New("--watch would leave --secret-key on a command line for good; use --credential-file")
	}
	if c.aws.CredentialFile != "" { // the daemon runs in /
		c.aws.CredentialFile, err = filepath.Abs(c.aws.CredentialFile)
	}
	const leftOut = options.FirstBoot | options.Inspects | options.Output | options.Resolved
	underHook := hup.UnderHook(s.Paths)
	c.options.Watch = watch.Options{
		Interval: interval, AWS: c.aws, Flags: c.repeatedFlags(leftOut, underHook),
		Gate: c.options.Gate, Fleet: c.options.Fleet, RefreshEvery: c.watchSecrets,
		RefreshFlags: append(c.repeatedFlags(leftOut|options.Updates, underHook), "--refresh-secrets"),
	}
	if c.watchResumable {
		c.options.Watch.Flags = append(c.options.Watch.Flags, "--resumable")
	}
	return err
}

// repeatedFlags returns this run's flags for a hook's command line, except those with a role in leftOut. Parsing the
// result and calling repeatedFlags again gives the same list, so the hook's file stays the same.
//
// Options from the boot's environment become flags, because the daemon lacks those variables. Under a hook the
// variables are the daemon's own, so they are left out.
func (c *initCommand) repeatedFlags(leftOut options.Role, underHook bool) []string {
	var args []string
	c.VisitAll(func(f *pflag.Flag) {
		given := f.Changed || f.Value.String() != f.DefValue
		if !given || leftOut.AppliesTo(f.Name) || underHook && c.FromEnv(f.Name) {
			return
		}
		values := []string{f.Value.String()}
		if list, ok := f.Value.(pflag.SliceValue); ok {
			values = list.GetSlice()
		}
		for _, value := range values {
			if f.Value.Type() == "bool" && value == "true" {
				args = append(args, "--"+f.Name)
			} else {
				args = append(args, "--"+f.Name+"="+value)
			}
		}
	})
	return args
}
