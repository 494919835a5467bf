package cli

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"example.com/cfn-bootstrap/internal/app/health"
	"example.com/cfn-bootstrap/internal/app/session"
	"example.com/cfn-bootstrap/internal/app/signaling"
	"example.com/cfn-bootstrap/internal/format/options"
)

// defineAWSFlags adds the flags that say how to reach CloudFormation.
func defineAWSFlags(p *options.Program, a *session.AWS) {
	p.StringVar(&a.Region, "region", "",
		"the stack's `REGION` (default: that of the stack's ARN, the URL or the instance)")
	p.StringVarP(&a.URL, "url", "u", "", "CloudFormation's `URL`, such as a VPC endpoint's")
	p.StringVarP(&a.CredentialFile, "credential-file", "f", "",
		"sign with the keys in `FILE`, not with the instance's identity")
	p.StringVar(&a.Role, "role", "", "sign with the instance's IAM `ROLE`")
	p.StringVar(&a.AccessKey, "access-key", "", "sign with this access `KEY`")
	p.StringVar(&a.SecretKey, "secret-key", "", "the secret `KEY` for --access-key")
	p.StringVar(&a.Proxies.HTTP, "http-proxy", "", "the proxy for http, as `[user:pw@]HOST:PORT`")
	p.StringVar(&a.Proxies.HTTPS, "https-proxy", "", "the proxy for https, as `[user:pw@]HOST:PORT`")
}

// defineResultFlags adds the flags that cfn-init and cfn-signal share: the health checks, and where the result is sent.
func defineResultFlags(p *options.Program, envPrefix string, checks *health.Checks, to *signaling.Recipients) {
	p.StringArrayVar(&checks.List, "wait-for", nil,
		"succeed only once `CHECK` passes: an http(s) URL, tcp://HOST:PORT, unit:NAME or cmd:COMMAND; may be repeated")
	p.DurationVar(&checks.Timeout, "wait-timeout", 5*time.Minute,
		"fail if the checks haven't begun to pass in this `DURATION` (default 5m)")
	p.DurationVar(&checks.Settle, "wait-settle", 3*time.Second,
		"the checks must keep passing for this `DURATION` (default 3s)")
	p.StringVar(&to.ReportTo, "report-to", "",
		"on failure, first send the run's record and the logs' ends to `PLACE`: s3://BUCKET/PREFIX/ or logs://GROUP")
	p.StringVar(&to.Group.LifecycleHook, "lifecycle-hook", "",
		"complete the Auto Scaling launch hook `NAME` with CONTINUE or ABANDON, and keep it waiting until then")
	p.BoolVar(&to.Group.MarkUnhealthy, "mark-unhealthy", false,
		"on failure, have the Auto Scaling group replace this instance")
	p.AllowEnv(envPrefix, "wait-for", "wait-timeout", "wait-settle", "report-to", "lifecycle-hook", "mark-unhealthy")
}

// groupFromEnv returns the parts of g that came from environment variables, and not from flags.
func groupFromEnv(p *options.Program, g signaling.Group) signaling.Group {
	if !p.FromEnv("lifecycle-hook") {
		g.LifecycleHook = ""
	}
	g.MarkUnhealthy = g.MarkUnhealthy && p.FromEnv("mark-unhealthy")
	return g
}

func defineTagsFlag(p *options.Program, envPrefix string, fromTags *bool) {
	p.BoolVar(fromTags, "from-tags", false, "take a --stack or --resource that isn't given from the instance's tags")
	p.AllowEnv(envPrefix, "from-tags")
}

// readTags implements --from-tags. It fills in an empty stack, with its region, and an empty resource from the tags.
func readTags(ctx context.Context, s *session.Session, resource *string) error {
	var err error
	if s.AWS.Stack == "" {
		var region string
		s.AWS.Stack, region, err = s.IMDS.Stack(ctx)
		s.AWS.Region = cmp.Or(s.AWS.Region, region)
	}
	if *resource == "" && err == nil {
		*resource, err = s.IMDS.Resource(ctx)
	}
	if err != nil {
		return fmt.Errorf("--from-tags: %w", err)
	}
	return nil
}

// warnOfEnv logs err, which describes the environment variables with invalid values. A nil err does nothing.
func warnOfEnv(s *session.Session, err error) {
	if err != nil {
		s.Log.Warnf("ignoring %v", err)
	}
}
