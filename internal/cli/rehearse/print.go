//go:build unix

package rehearse

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"time"

	"example.com/cfn-bootstrap/internal/app/rehearse"
	"example.com/cfn-bootstrap/internal/text/display"
)

// progress returns a function that prints a line with the seconds since began.
func (c *command) progress(began time.Time) func(string) {
	out := os.Stdout
	if c.json {
		out = os.Stderr
	}
	return func(line string) {
		fmt.Fprintf(out, "%6.1fs  %s\n", time.Since(began).Seconds(), display.Line(display.WithoutColour(line)))
	}
}

func (c *command) print(result rehearse.Result) error {
	if c.json {
		encoder := json.NewEncoder(os.Stdout)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		return encoder.Encode(result)
	}
	fmt.Println()
	if len(result.MadeUp) > 0 {
		say("note: made up, as no --parameter gives them: %s", strings.Join(result.MadeUp, ", "))
	}
	printOutcome("boot", result.Boot)
	if result.Update != nil {
		printOutcome("update", *result.Update)
	}
	if result.Rollback != nil {
		printOutcome("rollback", *result.Rollback)
	}
	if result.Rotation != nil {
		printOutcome("rotation", *result.Rotation)
	}
	return nil
}

func printOutcome(name string, o rehearse.Outcome) {
	for _, warning := range o.Warnings {
		say("warning: %s", warning)
	}
	say("%s: %s: %s", name, o.Verdict, o.Summary)
	for _, lack := range o.Lacking {
		say("  lacking:  %s: %s", lack.What, lack.Remedy)
	}
	if o.Failure == nil {
		return
	}
	say("  at step:  %s", o.Failure.Step)
	say("  error:    %s", o.Failure.Error)
	for _, line := range o.Failure.Output {
		say("    | %s", line)
	}
	if o.Failure.Rollback != "" {
		say("  rollback: %s", o.Failure.Rollback)
	}
	for _, line := range o.Failure.Left {
		say("    %s", line)
	}
}

// say prints a line that may contain text from the template or the host, with control characters made harmless.
func say(format string, args ...any) {
	fmt.Println(display.Indented(display.WithoutColour(fmt.Sprintf(format, args...))))
}
