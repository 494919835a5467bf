// Package options parses command lines by the rules of Python's optparse. From the same definition it generates --help,
// a man page and shell completions.
package options

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

// Program is a command line's definition.
type Program struct {
	Name string
	// Summary is one line without a full stop; Description is paragraphs.
	Summary, Description string
	// Usage has the forms of the command line, without the program's name.
	Usage   []string
	Example string
	// Commands are the words that may come first, if the program has any.
	Commands []Command
	// FlagsFirst is true if the first operand ends the flags.
	FlagsFirst bool
	// OnUsageError, unless it is nil, is called when the command line doesn't parse. By then, every flag that could be
	// read has been set.
	OnUsageError func(ctx context.Context, err error)
	*pflag.FlagSet

	commandLine []string
	abbreviable []string
	variables   map[string]string // flag → environment variable
	fromEnv     map[string]bool
}

// Command is a subcommand.
type Command struct{ Name, Summary string }

// Init prepares p and returns it. Call it before defining any flag.
func (p *Program) Init() *Program {
	p.FlagSet = pflag.NewFlagSet(p.Name, pflag.ContinueOnError)
	p.SortFlags = false
	p.SetOutput(io.Discard)
	p.variables = map[string]string{}
	p.fromEnv = map[string]bool{}
	return p
}

// Freeze allows the flags defined so far to be abbreviated. Flags defined later must be spelled out, so that adding one
// never makes an old command line ambiguous.
func (p *Program) Freeze() {
	p.abbreviable = append([]string{"help"}, p.flagNames()...)
}

// AllowEnv lets [Program.ReadEnv] set the given flags from environment variables named PREFIX_FLAG_NAME.
func (p *Program) AllowEnv(prefix string, flags ...string) {
	for _, name := range flags {
		p.variables[name] = variable(prefix, name)
	}
}

// CommandLine returns the arguments that were parsed, as they were given.
func (p *Program) CommandLine() []string { return p.commandLine }

// FromEnv reports whether a flag's value came from its environment variable.
func (p *Program) FromEnv(flag string) bool { return p.fromEnv[flag] }

func (p *Program) addStandardFlags() {
	if p.Lookup("help") == nil {
		p.Bool("version", false, "print the version and exit")
		p.BoolP("help", "h", false, "print this help and exit")
	}
}

func (p *Program) flagNames() []string {
	var names []string
	p.VisitAll(func(f *pflag.Flag) { names = append(names, f.Name) })
	return names
}

// ReadEnv sets the flags that weren't on the command line from their environment variables. For a repeatable flag, each
// line of the variable is one value. A bad value leaves its flag at the default, and is returned as an error.
func (p *Program) ReadEnv() error { return p.ReadEnvOf(p.flagNames()...) }

// ReadEnvOf is like [Program.ReadEnv], but reads only the given flags.
func (p *Program) ReadEnvOf(flags ...string) error {
	var errs []error
	p.VisitAll(func(f *pflag.Flag) {
		text := strings.TrimSpace(os.Getenv(p.variables[f.Name]))
		if text == "" || f.Changed || !slices.Contains(flags, f.Name) {
			return
		}
		p.fromEnv[f.Name] = true
		if f.Value.Type() == "bool" {
			text = booleanWord(text)
		}
		for value := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' }) {
			if err := f.Value.Set(strings.TrimSpace(value)); err != nil {
				_ = f.Value.Set(f.DefValue)
				errs = append(errs, fmt.Errorf("%s: %w", p.variables[f.Name], err))
			}
		}
	})
	return errors.Join(errs...)
}

// booleanWord translates yes, on, no and off to true and false. It returns any other text unchanged.
func booleanWord(text string) string {
	switch strings.ToLower(text) {
	case "yes", "on":
		return "true"
	case "no", "off":
		return "false"
	}
	return text
}
