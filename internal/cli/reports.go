package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"example.com/cfn-bootstrap/internal/app/reports"
	"example.com/cfn-bootstrap/internal/app/session"
	"example.com/cfn-bootstrap/internal/format/options"
	"example.com/cfn-bootstrap/internal/text/display"
)

const (
	reportsShown  = 3
	logLinesShown = 10
)

type reportsCommand struct {
	*options.Program
	query      reports.Query
	aws        session.AWS
	full, json bool
}

func newReportsCommand() Command {
	c := &reportsCommand{Program: (&options.Program{
		Name:    "cfn-bootstrap reports",
		Summary: "group a fleet's failures by step and cause",
		Usage:   []string{"[options] s3://BUCKET/PREFIX|FOLDER"},
		Description: "Reads the reports that --report-to has left, groups them by step and cause with the newest\n" +
			"first, and shows the newest of all. It leaves out the failures from which a host has recovered.\n" +
			"It signs as the AWS CLI would.\n\n" +
			"Exits 0 whatever the reports say, and 1 if any could not be read.",
		Example: "cfn-bootstrap reports s3://my-bucket/boots/demo\n" +
			"cfn-bootstrap reports s3://my-bucket/boots --instance i-0123456789abcdef0 --full",
	}).Init()}
	c.StringVar(&c.query.Instance, "instance", "", "read only the reports of the instance with this `ID`")
	c.IntVar(&c.query.Limit, "limit", 500, "read only the newest `N` reports (default 500)")
	c.BoolVar(&c.full, "full", false, "show all of the newest report's logs, and not only their ends")
	c.StringVar(&c.aws.Region, "region", "", "ask for the bucket in this `REGION` first (default: the profile's)")
	c.BoolVar(&c.json, "json", false, "print JSON")
	return Command{c.Program, c.run}
}

func (c *reportsCommand) run(ctx context.Context) error {
	switch {
	case c.NArg() != 1 || c.Arg(0) == "":
		return errors.New("give one place to read from: s3://bucket/prefix, or a folder")
	case c.query.Limit < 1:
		return errors.New("--limit must be 1 or more")
	}
	c.query.Location = c.Arg(0)
	s := session.New(session.Options{Program: c.Name, AWS: c.aws})
	summary, err := reports.Summarize(ctx, s, c.query)
	if err != nil {
		return err
	}
	for _, problem := range summary.Unreadable {
		s.Log.Error(problem)
	}
	incomplete := exitIf(len(summary.Unreadable) > 0)
	if c.json {
		return cmp.Or(printJSON(summary), incomplete)
	}
	say("%s in %s",
		display.Count(summary.Read-len(summary.Recovered), "failure"), display.Count(len(summary.Groups), "group"))
	if n := len(summary.Recovered); n > 0 {
		say("Left out, as their hosts have recovered: %s. See --json, or --instance.",
			display.Count(n, "earlier failure"))
		newest := summary.Recovered[0]
		say("The newest of those was at %s, on %s.",
			newest.Time.Local().Format(time.DateTime), cmp.Or(newest.Instance, newest.Location))
	}
	if summary.Found > c.query.Limit {
		say("These are the newest of %d reports; see --limit.", summary.Found)
	}
	for _, g := range summary.Groups {
		printGroup(g)
	}
	if summary.Newest != nil {
		c.printDetail(summary.Newest)
	}
	return incomplete
}

func printGroup(g reports.Group) {
	fmt.Println()
	say("%s on %s, at %s", display.Count(len(g.Reports), "failure"), display.Count(g.Instances, "instance"), g.Step)
	say("    %s", display.WithoutColour(g.Cause))
	for _, r := range g.Reports[:min(len(g.Reports), reportsShown)] {
		say("  %s  %s", r.Time.Local().Format(time.DateTime), cmp.Or(r.Instance, r.Location))
	}
	if more := len(g.Reports) - reportsShown; more > 0 {
		say("  and %d more", more)
	}
}

func (c *reportsCommand) printDetail(d *reports.Detail) {
	fmt.Println()
	say("The newest, %s", d.Location)
	printRun(d.Run, false)
	for _, name := range slices.Sorted(maps.Keys(d.Logs)) {
		lines := strings.Split(strings.TrimRight(display.WithoutColour(d.Logs[name]), "\n"), "\n")
		if !c.full && len(lines) > logLinesShown {
			lines = lines[len(lines)-logLinesShown:]
			name += " (its end; see --full)"
		}
		say("  %s:", name)
		for _, line := range lines {
			say("    | %s", strings.TrimSuffix(line, "\r"))
		}
	}
}
