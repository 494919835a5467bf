package cli

import (
	"context"
	"errors"
	"fmt"
	"math/big"
	"strings"

	"example.com/cfn-bootstrap/internal/app/hup"
	"example.com/cfn-bootstrap/internal/app/session"
	"example.com/cfn-bootstrap/internal/app/signaling"
	"example.com/cfn-bootstrap/internal/aws/presigned"
	"example.com/cfn-bootstrap/internal/format/options"
)

type signalCommand struct {
	*options.Program
	request  signaling.Request
	aws      session.AWS
	fromTags bool
	// badStatus is set by --exit-code, and unsuccessful by --success=false. Either one means FAILURE.
	badStatus, unsuccessful bool
}

// Signal returns cfn-signal.
func Signal() Command {
	c := &signalCommand{Program: (&options.Program{
		Name:    "cfn-signal",
		Summary: "tell CloudFormation whether an instance is ready",
		Usage: []string{
			"--stack STACK --resource ID [options]", "[options] WAIT_HANDLE_URL",
			"--lifecycle-hook NAME|--mark-unhealthy [options]",
		},
		Description: "Sends SUCCESS or FAILURE to a resource that has a CreationPolicy or an UpdatePolicy, or to a\n" +
			"wait handle.\n\n" +
			"Exits 0 once the signal is delivered, or if nobody is waiting for it; 1 if it is not, or if a\n" +
			"--wait-for check never passed; and 2 for a bad command line.",
		Example: "cfn-signal -e $? --stack demo --resource WebServer --wait-for http://localhost/health",
	}).Init()}
	c.FuncP("exit-code", "e", "signal FAILURE unless `N` is 0", c.setExitCode)
	c.FuncP("success", "s", "`true|false`: with false, signal FAILURE", c.setSuccess)
	c.StringVarP(&c.request.ID, "id", "i", "",
		"the sender's unique `ID` (default: the instance id, or the host's name)")
	c.StringVarP(&c.request.Reason, "reason", "r", "", "the `TEXT` that a wait condition shows")
	c.StringVarP(&c.request.Data, "data", "d", "", "the `TEXT` for a wait condition's Data")
	c.StringVar(&c.aws.Stack, "stack", "", "the `STACK`'s name or ARN")
	c.StringVar(&c.request.Target.Resource, "resource", "", "the logical `ID` of the resource to signal")
	defineAWSFlags(c.Program, &c.aws)
	c.Freeze()
	defineResultFlags(c.Program, "CFN_SIGNAL", &c.request.Health, &c.request.Recipients)
	defineTagsFlag(c.Program, "CFN_SIGNAL", &c.fromTags)
	return Command{c.Program, c.run}
}

func (c *signalCommand) setExitCode(text string) error {
	n, ok := new(big.Int).SetString(strings.TrimSpace(text), 0)
	if !ok {
		return errors.New("not a whole number")
	}
	c.badStatus = n.Sign() != 0
	return nil
}

func (c *signalCommand) setSuccess(text string) error {
	if text != "true" && text != "false" {
		return errors.New("choose true or false")
	}
	c.unsuccessful = text == "false"
	return nil
}

func (c *signalCommand) run(ctx context.Context) error {
	s := session.New(session.Options{Program: c.Name, LogName: session.InitLog, AWS: c.aws})
	warnOfEnv(s, c.ReadEnv())
	c.ignoreInheritedGroup(s)
	if err := c.resolveSignalTarget(ctx, s); err != nil {
		return logged(s, err)
	}
	c.request.Failed = c.badStatus || c.unsuccessful
	delivery, err := signaling.Signal(ctx, s, c.request)
	if delivery.Accepted && c.request.Target.Handle != "" {
		fmt.Println("CloudFormation signaled successfully with status " + delivery.Status)
	}
	return exitIf(err != nil)
}

// ignoreInheritedGroup drops the Auto Scaling options that came from environment variables, if a hook started this
// process. They were meant for the boot, and under a hook a bad update could terminate every instance in the fleet.
func (c *signalCommand) ignoreInheritedGroup(s *session.Session) {
	inherited := groupFromEnv(c.Program, c.request.Group)
	if inherited != (signaling.Group{}) && hup.MayBeUnderHook(s.Paths) {
		s.Log.Infof("Ignoring %s, as a hook started this",
			strings.Join(options.NotifiesGroup.Variables("CFN_SIGNAL"), " and "))
		c.request.Group = c.request.Group.Without(inherited)
	}
}

func (c *signalCommand) resolveSignalTarget(ctx context.Context, s *session.Session) (err error) {
	handle := c.Arg(0)
	target := &c.request.Target
	if c.fromTags && handle == "" {
		return readTags(ctx, s, &target.Resource)
	}
	switch {
	case handle != "" && target.Resource != "":
		return errors.New("give a wait handle's URL or --resource, not both")
	case handle != "":
		target.Handle, err = presigned.ParseHandle(handle)
	case c.NArg() == 0 && target.Resource == "" && c.aws.Stack == "" && c.request.Group != signaling.Group{}:
	case target.Resource == "":
		return errors.New("give a wait handle's URL, or --stack and --resource")
	case c.aws.Stack == "":
		return errors.New("--resource needs --stack")
	}
	return err
}
