package lint

import (
	"slices"
	"strings"
	"time"

	"example.com/cfn-bootstrap/internal/format/options"
	"example.com/cfn-bootstrap/internal/format/shell"
)

// call is a helper's command line in a script.
type call struct {
	*shell.Command
	// traced is the command as it is in the trace. It differs from Command only for a subcommand: if traced is
	// "cfn-bootstrap init", Command is "cfn-init".
	traced     *shell.Command
	definition *options.Program
	args       []shell.Word
	items      []options.Item
	// run returns what the call applies. The result is computed once, for all the checks of a boot.
	run func() (applied, bool)
	// faulty is true if a mistake in the call has been reported, so its intent is not known.
	faulty bool
	// unawaited is true if nothing waits for the call's signal.
	unawaited bool
}

// parseCall parses a helper's command line, using that helper's real flag definitions. It returns nil if the command is
// not a helper, or only asks for --help or --version.
func (l *linter) parseCall(command *shell.Command) *call {
	traced := command
	if command.Program() == "cfn-bootstrap" && len(command.Args) > 1 {
		direct := *command
		direct.Args = slices.Clone(command.Args[1:])
		direct.Args[0].Text = "cfn-" + strings.TrimPrefix(direct.Args[0].Text, "cfn-")
		command = &direct
	}
	define := l.Helpers[command.Program()]
	// /etc/init.d/cfn-hup is an init script, which takes start and stop instead of the helper's flags.
	if define == nil || containsAny(command.Args[0].Text, "/init.d/", "/init/") {
		return nil
	}
	c := &call{Command: command, traced: traced, definition: define(), args: command.Args[1:]}
	texts := make([]string, len(c.args))
	for i, arg := range c.args {
		texts[i] = arg.Text
	}
	c.items = c.definition.Scan(texts, func(value string) bool {
		return value == "" || isLiteral(value) || l.template != nil && l.template.IsOwnStack(value)
	})
	if c.has("help") || c.has("version") {
		return nil
	}
	return c
}

// item returns the last occurrence of a flag. If flag is "", it returns the last operand.
func (c *call) item(flag string) (options.Item, bool) {
	for _, item := range slices.Backward(c.items) {
		if item.Flag == flag && item.Err == nil {
			return item, true
		}
	}
	return options.Item{}, false
}

func (c *call) value(flag string) string {
	item, _ := c.item(flag)
	return item.Value
}

// has reports whether a flag is given, and not switched off.
func (c *call) has(flag string) bool {
	item, given := c.item(flag)
	return given && !isAmong(strings.ToLower(item.Value), "false 0 no off")
}

// duration returns a flag's value, or its default. It is zero if that is not known.
func (c *call) duration(flag string) time.Duration {
	if item, given := c.item(flag); given && !isLiteral(item.Value) {
		return 0
	}
	d, _ := c.definition.GetDuration(flag) // zero if the helper has no such flag
	return d
}

// valueOffset returns the offset in the script of an item's value.
func (c *call) valueOffset(item options.Item) int { return c.args[item.Last].Offset() }

// mayHaveMoreFlags reports whether an argument, such as $FLAGS, could expand into more flags when the script runs.
func (c *call) mayHaveMoreFlags() bool {
	return slices.ContainsFunc(c.items, func(item options.Item) bool {
		return item.Flag == "" && !isLiteral(c.args[item.First].Text)
	})
}

// applies reports whether the call is a cfn-init that changes the host.
func (c *call) applies() bool {
	return c.Program() == "cfn-init" && !slices.ContainsFunc(options.Inspects.Flags(), c.has)
}

func (c *call) signals() bool { return c.Program() == "cfn-signal" || c.applies() && c.has("signal") }

// signalTarget returns the argument that names the receiver of the call's signal, and whether that receiver is a wait
// handle instead of a resource.
func (c *call) signalTarget() (target options.Item, isHandle bool) {
	if own, given := c.item("signal"); given && !isAmong(strings.ToLower(own.Value), "true 1 yes on") {
		return own, !isLiteral(own.Value) || strings.ContainsAny(own.Value, ":/")
	}
	if resource, given := c.item("resource"); given {
		return resource, false
	}
	return c.item("")
}

// configSets returns the configSets that the call runs, or nil if they are not known.
func (c *call) configSets() []string {
	item, given := c.item("configsets")
	if c.faulty || given && !isLiteral(item.Value) || !given && c.mayHaveMoreFlags() {
		return nil
	}
	sets := strings.FieldsFunc(item.Value, func(r rune) bool { return r == ',' })
	for i, set := range sets {
		sets[i] = strings.TrimSpace(set)
	}
	if len(sets) == 0 {
		return []string{"default"}
	}
	return sets
}

func commandLine(c *shell.Command) string {
	words := make([]string, len(c.Args))
	for i, arg := range c.Args {
		words[i] = arg.Text
	}
	return strings.Join(words, " ")
}
