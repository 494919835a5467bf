package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/cfn-bootstrap/internal/app/fleet"
	"example.com/cfn-bootstrap/internal/app/run"
	"example.com/cfn-bootstrap/internal/app/session"
	"example.com/cfn-bootstrap/internal/format/options"
)

// This file validates cfn-init's --fleet and --refresh-secrets.

func (c *initCommand) checkFleet() error {
	if !c.Changed("fleet") {
		return nil
	}
	if _, err := fleet.ParseLocation(c.options.Fleet); err != nil {
		return fmt.Errorf("--fleet: %w", err)
	}
	if !c.inspects() && c.runOptions().Source.Path() != "" {
		return errors.New("--fleet needs Metadata from a stack, whose updates it rolls out")
	}
	return nil
}

func (c *initCommand) checkRefresh() error {
	if !c.options.Refresh {
		return nil
	}
	forUpdates := options.Updates.Flags()
	switch i := slices.IndexFunc(forUpdates, c.Changed); {
	case c.Changed("watch"):
		return errors.New("--refresh-secrets runs once; for a schedule, give --watch and --watch-secrets instead")
	case i >= 0:
		return fmt.Errorf("--refresh-secrets applies no revision, so it can't be combined with --%s", forUpdates[i])
	case c.check || c.print || c.runOptions().Source.Path() != "":
		return errors.New("--refresh-secrets works from the stack's Metadata that the host has applied, " +
			"so it can't be combined with a file, a template, --check or --print")
	}
	return nil
}

// resolveRefresh fills in the stack, resource and configSets of a refresh that names none of them. It returns an error
// unless the host has applied exactly one such combination.
func (c *initCommand) resolveRefresh(s *session.Session) error {
	if !c.options.Refresh || c.aws.Stack != "" || c.options.Source.Resource != "" || c.configSets != "" {
		return nil
	}
	key, err := run.OnlyApplied(s.Paths)
	if err != nil {
		return err
	}
	c.aws.Stack, s.AWS.Stack = key.Stack, key.Stack
	c.options.Source.Resource, c.configSets = key.Resource, strings.Join(key.ConfigSets, ",")
	return nil
}
