//go:build unix

// Package rehearse is cfn-rehearse's command line.
package rehearse

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"time"

	"golang.org/x/term"

	"example.com/cfn-bootstrap/internal/app/rehearse"
	"example.com/cfn-bootstrap/internal/app/rehearse/guest"
	"example.com/cfn-bootstrap/internal/cli"
	"example.com/cfn-bootstrap/internal/cli/process"
	"example.com/cfn-bootstrap/internal/format/options"
	"example.com/cfn-bootstrap/internal/sys/signals"
	"example.com/cfn-bootstrap/internal/text/awsname"
)

var stackName = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9-]*$`)

type command struct {
	*options.Program
	options                            rehearse.Options
	parameters, newParameters, buckets []string
	secrets, newSecrets                []string
	shell, json                        bool
}

// Run runs cfn-rehearse, and returns the exit status. Inside a rehearsal's host, the same executable also acts as the
// helpers and as the stand-in for AWS.
func Run(argv []string) int {
	if status, played := guest.Play(argv, cli.Bootstrap); played {
		return status
	}
	c := newCommand()
	return process.Main(c.Program, argv[1:], c.run)
}

func newCommand() *command {
	c := &command{Program: (&options.Program{
		Name:    "cfn-rehearse",
		Summary: "boot a template's UserData on a throwaway host, without AWS",
		Usage:   []string{"[--image NAME | --root DIR] [options] TEMPLATE|CDK.OUT"},
		Description: "Checks a template, runs an instance's UserData under systemd, against a stand-in for IMDS,\n" +
			"CloudFormation, S3 and the secret stores, and says what CloudFormation would have seen.\n\n" +
			"Exits 0 for SUCCESS from a healthy host, or for a clean boot where no signal is expected;\n" +
			"2 for a bad command line; and 1 for all else.",
		Example: "cfn-rehearse stack.yaml\n" +
			"cfn-rehearse --image rehearsal-al2023 stack.yaml --update new.yaml --shell",
	}).Init()}
	o := &c.options
	c.StringVar(&o.Image, "image", "",
		"boot the container image `NAME`, which must have systemd (default: one like the template's AMI)")
	c.StringVar(&o.Engine, "engine", "", "the `PROGRAM` for images: podman or docker (default: the first on PATH)")
	c.StringVar(&o.Root, "root", "", "boot an overlay on the root file system in `DIR`, with systemd-nspawn")
	c.StringVarP(&o.Resource, "resource", "r", "",
		"the logical `ID` of the instance, group or launch template; in a nested stack, STACK/ID")
	c.StringVarP(&o.Stack, "stack", "s", "",
		"the stack's `NAME`, which also chooses one of cdk.out (default rehearsal)")
	c.StringVar(&o.Region, "region", "", "the stack's `REGION` (default us-east-1)")
	c.StringArrayVar(&c.parameters, "parameter", nil,
		"give a parameter, reference, attribute or import, as `NAME=VALUE`; may be repeated, as may the next four")
	c.StringArrayVar(&c.buckets, "s3", nil, "serve a directory as a bucket, by its name or logical id: `BUCKET=DIR`")
	c.StringArrayVar(&c.secrets, "secret", nil, "put `NAME=VALUE` in Parameter Store and Secrets Manager")
	c.StringArrayVar(&c.newSecrets, "rotate", nil,
		"last of all, give a secret a new value, as `NAME=VALUE`, and let --watch-secrets act")
	c.StringArrayVar(&c.newParameters, "update-parameter", nil, "after the boot, update the stack with `NAME=VALUE`")
	c.StringVar(&o.Update, "update", "", "after the boot, update the stack to `TEMPLATE`, and let cfn-hup act")
	c.Func("ignore", "leave the findings with this `CODE` out of the check; may be repeated", o.Check.AddIgnored)
	c.BoolVar(&o.Offline, "offline", false, "give the host no network")
	c.DurationVar(&o.Timeout, "timeout", time.Hour, "give up on the boot or the update after `DURATION` (default 1h)")
	c.DurationVar(&o.QuietPeriod, "quiet-period", time.Second,
		"treat the host as finished once it is idle for `DURATION` (default 1s)")
	c.BoolVar(&c.shell, "shell", false, "open a shell on the host before it is thrown away")
	c.BoolVar(&c.json, "json", false, "print the result as JSON, and the progress on standard error")
	return c
}

func (c *command) run(ctx context.Context) (err error) {
	ctx, stop := signals.CancelOnHangup(ctx)
	defer stop()
	if err := c.readOptions(); err != nil {
		fmt.Fprintf(os.Stderr, "%s: error: %v\nTry %[1]s --help.\n", c.Name, err)
		return process.Exit(2)
	}
	r, err := rehearse.Start(ctx, c.options)
	if err != nil {
		return err
	}
	result, err := r.Run(ctx)
	if err == nil {
		err = c.print(result)
	}
	if err == nil && c.shell {
		err = r.Shell(term.IsTerminal(int(os.Stdin.Fd())))
	}
	if err := errors.Join(err, r.Close()); err != nil || result.OK {
		return err
	}
	return process.Exit(1)
}

func (c *command) readOptions() error {
	o := &c.options
	switch {
	case c.NArg() != 1:
		return errors.New("give one template, or one cdk.out directory")
	case o.Root != "" && (o.Image != "" || o.Engine != ""):
		return errors.New("--root can't be combined with --image or --engine")
	case o.Region != "" && !awsname.IsRegion(o.Region):
		return fmt.Errorf("%q is not a region", o.Region)
	case o.Stack != "" && !stackName.MatchString(o.Stack):
		return fmt.Errorf("%q is not a stack's name", o.Stack)
	case o.Timeout <= 0:
		return errors.New("--timeout must be more than zero")
	}
	o.Template = c.Arg(0)
	o.Show = c.progress(time.Now())
	o.Stderr = os.Stderr
	o.Check.Helpers = cli.HelperDefinitions()
	return errors.Join(
		readPairs(&o.Parameters, "--parameter", c.parameters),
		readPairs(&o.NewParameters, "--update-parameter", c.newParameters),
		readPairs(&o.Buckets, "--s3", c.buckets),
		readPairs(&o.Secrets, "--secret", c.secrets),
		readPairs(&o.NewSecrets, "--rotate", c.newSecrets),
	)
}

// readPairs parses NAME=VALUE pairs into a map. Its error doesn't quote a bad pair, which may hold a secret.
func readPairs(into *map[string]string, flag string, pairs []string) error {
	*into = map[string]string{}
	for i, pair := range pairs {
		name, value, ok := strings.Cut(pair, "=")
		if !ok || name == "" {
			return fmt.Errorf("%s number %d must look like NAME=VALUE", flag, i+1)
		}
		(*into)[name] = value
	}
	return nil
}
