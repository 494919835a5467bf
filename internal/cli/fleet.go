package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/cfn-bootstrap/internal/app/fleet"
	"example.com/cfn-bootstrap/internal/app/session"
	"example.com/cfn-bootstrap/internal/format/options"
	"example.com/cfn-bootstrap/internal/state/revision"
)

// instancesShown is how many hosts in each state are named, so that they fit on one line.
const instancesShown = 4

type fleetCommand struct {
	*options.Program
	aws               session.AWS
	json, wait, retry bool
	timeout           time.Duration
}

func newFleetCommand() Command {
	c := &fleetCommand{Program: (&options.Program{
		Name:    "cfn-bootstrap fleet",
		Summary: "show a rollout, and which host has which revision",
		Usage:   []string{"[options] s3://BUCKET/PREFIX/"},
		Description: "Reads what cfn-init --fleet has left. It shows the state of the newest rollout, and then\n" +
			"the hosts by revision and outcome, with failures first. It signs as the AWS CLI would.\n\n" +
			"Exits 1 if a rollout is halted, a host has failed, or there is no record to read.",
		Example: "cfn-bootstrap fleet s3://my-bucket/fleet/\ncfn-bootstrap fleet s3://my-bucket/fleet/ --retry --wait",
	}).Init()}
	c.BoolVar(&c.wait, "wait", false, "show progress until the rollout has finished or halted")
	c.DurationVar(&c.timeout, "timeout", 0, "fail if --wait takes longer than `DURATION`")
	c.BoolVar(&c.retry, "retry", false, "reopen a halted rollout")
	c.StringVar(&c.aws.Region, "region", "", "ask for the bucket in this `REGION` first (default: the profile's)")
	c.BoolVar(&c.json, "json", false, "print JSON")
	return Command{c.Program, c.run}
}

func (c *fleetCommand) run(ctx context.Context) error {
	switch {
	case c.NArg() != 1:
		return errors.New("give the place that cfn-init --fleet was given: s3://bucket/prefix/")
	case c.timeout != 0 && !c.wait:
		return errors.New("--timeout needs --wait")
	}
	s := session.New(session.Options{Program: c.Name, AWS: c.aws})
	reader, err := fleet.NewReader(ctx, s, c.Arg(0))
	if err != nil {
		return err
	}
	survey, err := reader.Survey(ctx)
	if err == nil && c.retry {
		survey, err = reader.Reopen(ctx, survey)
	}
	if err != nil {
		return err
	}
	if c.wait {
		survey, err = reader.Wait(ctx, survey, c.timeout)
	}
	if len(survey) == 0 && err == nil {
		err = fmt.Errorf("no host has written a record below %s", c.Arg(0))
	}
	for _, d := range survey {
		for _, problem := range d.Unreadable {
			s.Log.Error(problem)
		}
	}
	return cmp.Or(c.print(survey), err, exitIf(!survey.Healthy()))
}

func (c *fleetCommand) print(survey fleet.Survey) error {
	if c.json {
		return printSurveyJSON(survey)
	}
	for i, d := range survey {
		if i > 0 {
			fmt.Println()
		}
		say("resource %s of stack %s, configSets %s:", d.Resource, d.Stack, strings.Join(d.ConfigSets, ","))
		say("%s", d.Summary())
		for hosts := range d.Alike() {
			printAlike(hosts)
		}
		if len(d.Missing) > 0 {
			fmt.Printf("\n%5d  in the group, but without a record\n", len(d.Missing))
			printInstances(d.Missing)
		}
	}
	return nil
}

// printAlike describes hosts that are in the same state.
func printAlike(hosts []revision.Outcome) {
	first := hosts[0]
	fmt.Printf("\n%5d  ", len(hosts))
	say("%-9s  %s", first.Status, cmp.Or(first.Revision, "no revision"))
	if first.Status == revision.Failed {
		say("       at: %s", first.Step)
	}
	if first.Rollback != "" {
		say("       then: %s", first.Rollback)
	}
	var instances []string
	for _, host := range hosts {
		instances = append(instances, host.Instance)
	}
	printInstances(instances)
}

func printInstances(instances []string) {
	line := strings.Join(instances[:min(len(instances), instancesShown)], " ")
	if more := len(instances) - instancesShown; more > 0 {
		line += fmt.Sprintf(" and %d more", more)
	}
	say("       %s", line)
}

func printSurveyJSON(survey fleet.Survey) error {
	result := struct {
		Rollouts   fleet.Survey       `json:"rollouts"`
		Hosts      []revision.Outcome `json:"hosts"`
		Missing    []string           `json:"missing"`
		Unreadable []string           `json:"unreadable,omitempty"`
	}{Rollouts: append(fleet.Survey{}, survey...), Hosts: []revision.Outcome{}, Missing: []string{}}
	for _, d := range survey {
		result.Hosts = append(result.Hosts, d.Hosts...)
		result.Missing = append(result.Missing, d.Missing...)
		result.Unreadable = append(result.Unreadable, d.Unreadable...)
	}
	slices.Sort(result.Missing)
	result.Missing = slices.Compact(result.Missing)
	return printJSON(result)
}
