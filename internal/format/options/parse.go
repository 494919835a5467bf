package options

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spf13/pflag"

	"example.com/cfn-bootstrap/internal/text/display"
)

// ErrHelp and ErrVersion are what [Program.Parse] returns for --help and --version.
var (
	ErrHelp    = errors.New("help was asked for")
	ErrVersion = errors.New("the version was asked for")
)

// Parse parses a command line. It continues past a mistake, so that every flag that can be read is set, and returns the
// first error. [ErrHelp] and [ErrVersion] take precedence over mistakes. An error never quotes an unknown flag's value,
// which could be a secret.
func (p *Program) Parse(args []string) error {
	p.addStandardFlags()
	p.commandLine = args
	s := scanner{program: p, rest: args}
	s.set = func(f *pflag.Flag, value string) error { return p.Set(f.Name, value) }
	var first error
	for len(s.rest) > 0 {
		first = cmp.Or(first, s.next())
	}
	if err := p.FlagSet.Parse(append([]string{"--"}, s.operands...)); err != nil {
		return err
	}
	switch {
	case p.Changed("help"):
		return ErrHelp
	case p.Changed("version"):
		return ErrVersion
	}
	return first
}

// scanner splits arguments as optparse does. pflag's own parser would drop the = of -s=x, and stop at a mistake.
type scanner struct {
	program  *Program
	rest     []string
	operands []string
	set      func(f *pflag.Flag, value string) error
}

func (s *scanner) next() error {
	arg := s.rest[0]
	s.rest = s.rest[1:]
	switch {
	case arg == "--":
		s.takeRest()
	case strings.HasPrefix(arg, "--"):
		return s.long(arg[2:])
	case strings.HasPrefix(arg, "-") && arg != "-":
		return s.short(arg[1:])
	default:
		s.operands = append(s.operands, arg)
		if s.program.FlagsFirst {
			s.takeRest()
		}
	}
	return nil
}

func (s *scanner) takeRest() {
	s.operands = append(s.operands, s.rest...)
	s.rest = nil
}

func (s *scanner) long(arg string) error {
	name, value, attached := strings.Cut(arg, "=")
	f, err := s.program.lookupLong(name)
	switch {
	case err != nil:
		return err
	case attached:
		return s.set(f, value)
	case f.NoOptDefVal != "":
		return s.set(f, f.NoOptDefVal)
	}
	return s.setFromNext(f, "--"+name)
}

func (s *scanner) short(letters string) error {
	letter, size := utf8.DecodeRuneInString(letters)
	rest := letters[size:]
	var f *pflag.Flag
	if letter < utf8.RuneSelf { // pflag panics on a non-ASCII letter
		f = s.program.ShorthandLookup(string(letter))
	}
	switch {
	case f == nil:
		return fmt.Errorf("no such option: -%s", letters[:size])
	case f.NoOptDefVal == "" && rest == "":
		return s.setFromNext(f, "-"+f.Shorthand)
	case f.NoOptDefVal == "":
		return s.set(f, rest)
	case strings.HasPrefix(rest, "="): // -v=false
		return s.set(f, rest[1:])
	}
	if err := s.set(f, f.NoOptDefVal); err != nil || rest == "" {
		return err
	}
	return s.short(rest)
}

func (s *scanner) setFromNext(f *pflag.Flag, spelling string) error {
	if len(s.rest) == 0 {
		return fmt.Errorf("%s needs a value", spelling)
	}
	value := s.rest[0]
	err := s.set(f, value)
	if err != nil && strings.HasPrefix(value, "--") {
		return fmt.Errorf("%s needs a value", spelling) // what follows is the next flag
	}
	s.rest = s.rest[1:]
	return err
}

func (p *Program) lookupLong(name string) (*pflag.Flag, error) {
	if name == "" || name[0] == '-' {
		return nil, errors.New("an option has no name, or too many dashes")
	}
	if f := p.Lookup(name); f != nil {
		return f, nil
	}
	matches := slices.DeleteFunc(slices.Clone(p.abbreviable), func(full string) bool {
		return !strings.HasPrefix(full, name)
	})
	switch len(matches) {
	case 0:
		hint := strings.Replace(display.DidYouMean(name, p.flagNames()), `"`, `"--`, 1)
		return nil, fmt.Errorf("no such option: --%s%s", name, hint)
	case 1:
		return p.Lookup(matches[0]), nil
	}
	return nil, fmt.Errorf("ambiguous option: --%s (--%s?)", name, strings.Join(matches, ", --"))
}
