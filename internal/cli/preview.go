package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/cfn-bootstrap/internal/app/run"
	"example.com/cfn-bootstrap/internal/app/session"
	"example.com/cfn-bootstrap/internal/cli/process"
	"example.com/cfn-bootstrap/internal/engine"
	"example.com/cfn-bootstrap/internal/text/display"
)

const exitDrift = process.Exit(3)

// runPreview implements --dry-run and --drift.
func (c *initCommand) runPreview(ctx context.Context, s *session.Session) error {
	if err := c.checkSource(); err != nil {
		return err
	}
	if c.watch == "" {
		warnOfEnv(s, c.ReadEnvOf("prune"))
	} else {
		warnOfEnv(s, c.ReadEnv()) // the variables become flags in the hook's file, so read them all
	}
	if err := c.resolveWatch(s); err != nil {
		return err
	}
	changes, err := run.Preview(ctx, s, c.runOptions(), c.diff)
	if err != nil {
		return logged(s, err)
	}
	drift := slices.ContainsFunc(changes, func(c engine.Change) bool { return c.Drift })
	if c.json {
		err = printJSON(struct {
			Drift   bool            `json:"drift"`
			Changes []engine.Change `json:"changes"`
		}{drift, append([]engine.Change{}, changes...)})
	} else {
		c.printChanges(changes)
	}
	switch {
	case err != nil || !c.drift:
		return err
	case drift:
		return exitDrift
	case slices.ContainsFunc(changes, func(c engine.Change) bool { return c.Action == engine.Unknown }):
		return errors.New("no drift was found, but some steps could not be compared")
	}
	return nil
}

func (c *initCommand) printChanges(changes []engine.Change) {
	shown := slices.DeleteFunc(slices.Clone(changes), func(change engine.Change) bool {
		return c.drift && !change.Drift && change.Action != engine.Unknown
	})
	for i, change := range shown {
		if i == 0 || change.Config != shown[i-1].Config {
			fmt.Printf("config %s:\n", display.Line(change.Config))
		}
		say("  %-9s %s", change.Section, change.Summary())
		for line := range strings.Lines(change.Diff) {
			fmt.Println(display.Line(strings.TrimSuffix(line, "\n")))
		}
	}
	switch {
	case len(shown) > 0:
	case c.drift:
		fmt.Println("No drift.")
	default:
		fmt.Println("Nothing to do.")
	}
}
