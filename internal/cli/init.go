package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"syscall"
	"time"

	"example.com/cfn-bootstrap/internal/options"
)

type initCommand struct {
	*options.Program
	aws        awsFlags
	signaller  signaller
	resource   string
	configSets string
	verbose    bool
	strict     bool

	check, dryRun, drift bool
	diff, json           bool
	template             string
	parameters           []string

	signal                  string
	timeout, commandTimeout time.Duration
}

// Init returns cfn-init.
func Init() Command {
	c := &initCommand{Program: (&options.Program{
		Name:    "cfn-init",
		Summary: "set up a host from AWS::CloudFormation::Init",
		Usage: []string{
			"--stack STACK --resource ID [options]", "[options] FILE|-", "--template FILE [--resource ID] [options]", "--check [--template] FILE...",
		},
		Description: "Installs the packages, makes the accounts and files, runs the commands and starts the services\n" +
			"that a resource's Metadata lists. FILE holds such Metadata, as JSON or YAML.\n\n" +
			"Exits 0 on success, 1 on failure, 2 for a bad command line, and 3 if --drift finds any.\n" +
			"The logs are /var/log/cfn-init.log and /var/log/cfn-init-cmd.log.",
		Example: "cfn-init -v --stack demo --resource WebServer --region us-east-1\ncfn-init --check --template stack.yaml",
	}).Init()}
	c.signaller.aws = &c.aws
	c.StringVarP(&c.aws.Stack, "stack", "s", "", "the `STACK`'s name or ARN")
	c.StringVarP(&c.resource, "resource", "r", "", "the logical `ID` of the resource that has the Metadata")
	c.StringVarP(&c.configSets, "configsets", "c", "", "the configSets to run, as `A,B,...` (default: default)")
	c.aws.define(c.Program)
	c.BoolVarP(&c.verbose, "verbose", "v", false, "log in detail")
	c.BoolVarP(&c.strict, "strict", "t", false, "fail on an rpm that can't be read; with --check, on any warning")
	c.Freeze()

	c.BoolVar(&c.check, "check", false, "report every problem, and do nothing else")
	c.BoolVar(&c.dryRun, "dry-run", false, "list what a run would do, and change nothing")
	c.BoolVar(&c.drift, "drift", false, "a dry run that exits 3 if the host differs from the Metadata")
	c.BoolVar(&c.diff, "diff", false, "show the changes to files in a dry run; they may hold secrets")
	c.BoolVar(&c.json, "json", false, "print a check or a dry run as JSON")
	c.StringVar(&c.template, "template", "", "take the Metadata from the CloudFormation template `FILE`")
	c.StringArrayVar(&c.parameters, "parameter", nil, "give the template a parameter, reference, attribute or import, as `NAME=VALUE`; may be repeated")
	c.StringVar(&c.signal, "signal", "", "signal the result, however the run ends, to --resource or to `TARGET`: a logical id or a wait handle's URL")
	c.Lookup("signal").NoOptDefVal = "true"
	c.DurationVar(&c.timeout, "timeout", 0, "fail if the run takes longer than `DURATION`, such as 20m")
	c.DurationVar(&c.commandTimeout, "command-timeout", 0, "fail a command that takes longer than `DURATION`")
	c.AllowEnv("CFN_INIT", "signal", "timeout", "command-timeout")
	c.signaller.define(c.Program, "CFN_INIT")
	return Command{c.Program, c.run}
}

func (c *initCommand) run(ctx context.Context) error {
	ctx, stop := options.CancelOn(ctx, syscall.SIGHUP)
	defer stop()
	preview := c.dryRun || c.drift
	switch {
	case c.check && preview:
		return errors.New("--check can't be combined with --dry-run or --drift")
	case c.diff && !preview:
		return errors.New("--diff needs --dry-run or --drift")
	case c.json && !preview && !c.check:
		return errors.New("--json needs --check, --dry-run or --drift")
	case len(c.parameters) > 0 && c.template == "":
		return errors.New("--parameter needs --template")
	case c.check:
		return c.runCheck(ctx)
	case preview:
		return c.runPreview(ctx)
	}
	return c.runForReal(ctx)
}

// sets returns the configSets that were asked for, or nil.
func (c *initCommand) sets() []string {
	var sets []string
	for name := range strings.SplitSeq(c.configSets, ",") {
		if name = strings.TrimSpace(name); name != "" {
			sets = append(sets, name)
		}
	}
	return sets
}

func (c *initCommand) setsToRun() []string {
	if sets := c.sets(); sets != nil {
		return sets
	}
	return []string{"default"}
}

// withTimeout applies --timeout.
func (c *initCommand) withTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	if c.timeout <= 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeoutCause(ctx, c.timeout, fmt.Errorf("the run reached its --timeout of %v", c.timeout))
}
