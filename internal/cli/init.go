package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"example.com/cfn-bootstrap/internal/app/run"
	"example.com/cfn-bootstrap/internal/app/session"
	"example.com/cfn-bootstrap/internal/app/signaling"
	"example.com/cfn-bootstrap/internal/aws/presigned"
	"example.com/cfn-bootstrap/internal/format/options"
	"example.com/cfn-bootstrap/internal/sys/signals"
)

type initCommand struct {
	*options.Program
	checkFlags
	options run.Options
	aws     session.AWS

	configSets, signal   string
	check, dryRun, drift bool
	verbose, diff, json  bool
	resume, fromTags     bool
	watch                string
	watchResumable       bool
	watchSecrets         time.Duration
}

// Init returns cfn-init.
func Init() Command {
	c := newInitCommand()
	return Command{c.Program, c.run}
}

// newInitCommand defines the flags. --watch repeats each of them in updates, unless it has an [options.Role] that
// says otherwise.
func newInitCommand() *initCommand {
	c := &initCommand{Program: (&options.Program{
		Name:    "cfn-init",
		Summary: "set up a host from AWS::CloudFormation::Init",
		Usage: []string{
			"--stack STACK --resource ID [options]",
			"[options] FILE|-",
			"--template FILE [--resource ID] [options]",
			"--check [--template] FILE...",
			"--template FILE --print [--resource ID]",
			"--refresh-secrets [options]",
			"--resume",
		},
		Description: "Installs the packages, makes the accounts and files, runs the commands and starts the\n" +
			"services that a resource's Metadata lists. FILE holds such Metadata, as JSON or YAML.\n\n" +
			"Exits 0 on success, 1 on failure, 2 for a bad command line, and 3 if --drift finds any.\n" +
			"The logs are cfn-init.log and cfn-init-cmd.log, in /var/log or on Windows in C:\\cfn\\log.",
		Example: "cfn-init -v --stack demo --resource WebServer --region us-east-1\n" +
			"cfn-init --check --template stack.yaml",
	}).Init()}
	c.OnUsageError = c.rejectUnparsed
	c.defineOriginalFlags()
	c.Freeze()
	c.defineInspectionFlags()
	c.defineCheckFlags()
	c.defineRunFlags()
	c.defineUpdateFlags()
	return c
}

func (c *initCommand) defineOriginalFlags() {
	c.StringVarP(&c.aws.Stack, "stack", "s", "", "the `STACK`'s name or ARN")
	c.StringVarP(&c.options.Source.Resource, "resource", "r", "",
		"the logical `ID` of the resource that has the Metadata")
	c.StringVarP(&c.configSets, "configsets", "c", "", "the configSets to run, as `A,B,...` (default: default)")
	defineAWSFlags(c.Program, &c.aws)
	c.BoolVarP(&c.verbose, "verbose", "v", false, "log in detail")
	c.BoolVarP(&c.options.Strict, "strict", "t", false,
		"fail on an rpm that can't be read, even if it is installed; with --check, on any warning")
}

func (c *initCommand) defineInspectionFlags() {
	c.BoolVar(&c.check, "check", false, "report every problem, and do nothing else")
	c.BoolVar(&c.dryRun, "dry-run", false, "list what a run would do, and change nothing")
	c.BoolVar(&c.drift, "drift", false, "a dry run that exits 3 if the host differs from the Metadata")
	c.BoolVar(&c.diff, "diff", false, "show the changes to files in a dry run; they may hold secrets")
	c.BoolVar(&c.json, "json", false, "print a check, a dry run or --print as JSON")
	c.StringVar(&c.options.Source.Template, "template", "", "take the Metadata from the CloudFormation template `FILE`")
	c.StringArrayVar(&c.options.Source.Parameters, "parameter", nil,
		"give the template a parameter, reference, attribute or import, as `NAME=VALUE`; may be repeated")
}

func (c *initCommand) defineRunFlags() {
	o := &c.options
	c.StringVar(&c.signal, "signal", "",
		"signal the result, however the run ends, to --resource or to `TARGET`: a logical id or a wait handle's URL")
	c.Lookup("signal").NoOptDefVal = "true"
	c.DurationVar(&o.Timeout, "timeout", 0, "fail if the run takes longer than `DURATION`, such as 20m")
	c.DurationVar(&o.CommandTimeout, "command-timeout", 0, "fail a command that takes longer than `DURATION`")
	c.AllowEnv("CFN_INIT", "signal", "timeout", "command-timeout")
	defineResultFlags(c.Program, "CFN_INIT", &o.Health, &o.Notify)
	defineTagsFlag(c.Program, "CFN_INIT", &c.fromTags)
}

func (c *initCommand) defineUpdateFlags() {
	o := &c.options
	c.BoolVar(&o.Rollback, "rollback", false, "if the run or its checks fail, put files, versions and services back")
	c.BoolVar(&o.Prune, "prune", false, "remove the files that earlier runs created and the Metadata has dropped")
	c.BoolVar(&o.NoBak, "no-bak", false,
		"keep a replaced file below /var/lib/cfn-init/backup, and not beside the new one, where a server may read it")
	c.BoolVar(&o.Resumable, "resumable", false, "go on after a reboot; waitAfterCompletion: forever waits for one")
	c.BoolVar(&c.resume, "resume", false, "go on with a --resumable run that was cut short, if there is one")
	c.StringVar(&c.watch, "watch", "",
		"have cfn-hup repeat this command when the Metadata changes, looking every `INTERVAL` (default 15m)")
	c.Lookup("watch").NoOptDefVal = "15m"
	c.BoolVar(&c.watchResumable, "watch-resumable", false, "make the updates of --watch --resumable")
	c.DurationVar(&c.watchSecrets, "watch-secrets", 0,
		"with --watch, also have cfn-hup refresh the secrets every `DURATION`, each host at a time of its own")
	c.BoolVar(&o.Refresh, "refresh-secrets", false,
		"only rewrite the files with secrets, as the applied revision has them, and restart their services")
	c.BoolVar(&o.Gate, "gate", false, "signal the result to the wait condition in the Metadata's cfn-bootstrap.gate")
	c.StringVar(&o.Fleet, "fleet", "",
		"take turns at an update with the other hosts, and record the result, at `s3://BUCKET/PREFIX/`")
	c.AllowEnv("CFN_INIT", "rollback", "prune", "resumable")
}

func (c *initCommand) run(ctx context.Context) error {
	ctx, stop := signals.CancelOnHangup(ctx)
	defer stop()
	if c.resume {
		return c.runResume(ctx)
	}
	if !c.inspects() {
		result, err := c.apply(ctx)
		return exitIf(err != nil || result.Failed())
	}
	if err := c.checkCombination(); err != nil {
		return err
	}
	s := c.newSession("")
	warnOfEnv(s, c.ReadEnvOf("from-tags"))
	if err := cmp.Or(c.resolveTags(ctx, s), c.resolveRefresh(s)); err != nil {
		return err
	}
	if c.check {
		return c.runCheck(ctx, s)
	}
	if c.print {
		return c.runPrint(ctx, s)
	}
	return c.runPreview(ctx, s)
}

func (c *initCommand) previews() bool { return c.dryRun || c.drift }
func (c *initCommand) inspects() bool { return slices.ContainsFunc(options.Inspects.Flags(), c.isOn) }

// isOn reports whether a flag's value differs from its default.
func (c *initCommand) isOn(name string) bool {
	flag := c.Lookup(name)
	return flag.Value.String() != flag.DefValue
}

// readEnv sets flags from their environment variables. A refresh of secrets skips those that are only for full runs.
func (c *initCommand) readEnv() error {
	var flags []string
	c.VisitAll(func(f *pflag.Flag) {
		if !c.options.Refresh || !options.Updates.AppliesTo(f.Name) {
			flags = append(flags, f.Name)
		}
	})
	return c.ReadEnvOf(flags...)
}

func (c *initCommand) newSession(logName string) *session.Session {
	return session.New(session.Options{Program: c.Name, LogName: logName, Verbose: c.verbose, AWS: c.aws})
}

// apply validates the options and performs the run. It returns an error, already logged, only if the run can't begin.
func (c *initCommand) apply(ctx context.Context) (run.Result, error) {
	s := c.newSession(session.InitLog)
	warnOfEnv(s, c.readEnv())
	tagsErr := cmp.Or(c.resolveTags(ctx, s), c.resolveRefresh(s))
	targetErr := c.resolveSignalTarget(s)
	watchErr := c.resolveWatch(s)
	o := c.runOptions()
	err := cmp.Or(c.checkCombination(), tagsErr, targetErr, c.checkSource(), watchErr, o.Health.Validate())
	if err != nil {
		run.FailBeforeStart(ctx, s, o, err)
		return run.Result{}, err
	}
	return run.Apply(ctx, s, o), nil
}

// rejectUnparsed sends FAILURE if a command line that doesn't parse still asks for a signal. The stack would otherwise
// wait until it times out.
func (c *initCommand) rejectUnparsed(ctx context.Context, usageErr error) {
	_ = c.readEnv() // the usage error matters more
	if c.inspects() || c.signal == "" && !c.options.Gate && c.options.Notify.Group == (signaling.Group{}) {
		return
	}
	s := c.newSession(session.InitLog)
	tagsErr := c.resolveTags(ctx, s)
	if err := c.resolveSignalTarget(s); err != nil {
		s.LogError(fmt.Errorf("no FAILURE can be sent: %w", cmp.Or(tagsErr, err)))
	}
	if to := c.options.Notify; to.Target != (signaling.Target{}) || to.Group != (signaling.Group{}) || c.options.Gate {
		run.FailBeforeStart(ctx, s, c.runOptions(), fmt.Errorf("the command line doesn't parse: %w", usageErr))
	}
}

// resolveTags implements --from-tags. CFN_INIT_FROM_TAGS is ignored for a run from a file or a template.
func (c *initCommand) resolveTags(ctx context.Context, s *session.Session) error {
	local := c.NArg() > 0 || c.options.Source.Template != ""
	switch {
	case !c.fromTags, local && c.FromEnv("from-tags"):
		return nil
	case local:
		return errors.New("--from-tags reads the stack's Metadata, so it can't be combined with a file or a template")
	}
	err := readTags(ctx, s, &c.options.Source.Resource)
	c.aws = s.AWS
	return err
}

func (c *initCommand) runOptions() run.Options {
	o := c.options
	o.Args = c.CommandLine()
	o.Source.File = c.Arg(0)
	o.SignalFromEnv = c.FromEnv("signal")
	o.GroupFromEnv = groupFromEnv(c.Program, o.Notify.Group)
	if o.Refresh { // a refresh rejects these flags, and that error must not fail a stack or end an instance
		o.Notify, o.Gate = signaling.Recipients{ReportTo: o.Notify.ReportTo}, false
	}
	o.ConfigSets = c.sets()
	if o.ConfigSets == nil {
		o.ConfigSets = []string{"default"}
	}
	return o
}

// sets returns the configSets that were asked for, or nil.
func (c *initCommand) sets() []string {
	var sets []string
	for name := range strings.SplitSeq(c.configSets, ",") {
		if name := strings.TrimSpace(name); name != "" {
			sets = append(sets, name)
		}
	}
	return sets
}

// resolveSignalTarget reads the value of --signal.
func (c *initCommand) resolveSignalTarget(s *session.Session) error {
	resource := c.signal
	switch word := strings.ToLower(c.signal); {
	case slices.Contains([]string{"", "false", "0", "no", "off"}, word):
		return nil
	case slices.Contains([]string{"true", "1", "yes", "on"}, word):
		resource = c.options.Source.Resource
	default:
		handle, err := presigned.ParseHandle(c.signal)
		if err == nil {
			c.options.Notify.Target.Handle = handle
		}
		if err == nil || strings.ContainsAny(c.signal, ":/") {
			return err
		}
	}
	switch {
	case resource != "" && c.aws.Stack != "":
		c.options.Notify.Target.Resource = resource
	case c.FromEnv("signal"):
		s.Log.Info("Ignoring CFN_INIT_SIGNAL, as this run has no stack and resource")
	default:
		return errors.New("--signal needs --stack and a resource, or a wait handle's URL")
	}
	return nil
}

func (c *initCommand) checkCombination() error {
	switch {
	case c.check && c.previews():
		return errors.New("--check can't be combined with --dry-run or --drift")
	case c.diff && !c.previews():
		return errors.New("--diff needs --dry-run or --drift")
	case c.json && !c.inspects():
		return errors.New("--json needs --check, --print, --dry-run or --drift")
	case len(c.options.Source.Parameters) > 0 && c.options.Source.Template == "":
		return errors.New("--parameter needs --template")
	case c.Changed("prune") && c.runOptions().Source.Path() == "-":
		return errors.New("--prune needs a stack or a file: runs from standard input are not tracked")
	}
	return cmp.Or(c.validateCheckFlags(), c.checkFleet(), c.checkRefresh())
}

// checkSource returns an error unless the command line names exactly one source of Metadata.
func (c *initCommand) checkSource() error {
	source := c.options.Source
	// With a file, --stack is allowed if it only says where to send the signal.
	namesStack := source.Resource != "" || c.aws.Stack != "" && c.options.Notify.Target.Resource == ""
	switch {
	case c.NArg() > 1, c.NArg() == 1 && (source.Template != "" || namesStack):
		return errors.New("give only one source of Metadata: a stack and a resource, a file, or a template")
	case c.NArg() == 1, source.Template != "":
		return nil
	case c.aws.Stack == "" && source.Resource == "":
		return errors.New("give a source of Metadata: --stack and --resource, a file, or --template; see --help")
	case c.aws.Stack == "" || source.Resource == "":
		return errors.New("both --stack and --resource are needed")
	}
	return nil
}
