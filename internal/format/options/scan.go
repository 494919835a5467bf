package options

import (
	"slices"

	"github.com/spf13/pflag"
)

// Item is a flag with its value, an operand, or a mistake.
type Item struct {
	// Flag is the flag's full name, and empty for an operand.
	Flag, Value string
	// First and Last are the indexes of the arguments that it takes up.
	First, Last int
	// Frozen tells that the flag was defined before [Program.Freeze].
	Frozen bool
	Err    error
}

// Scan is [Program.Parse] for a command line that is only being looked at: it says how each argument
// is read. A value that isn't known is taken as right, and leaves its flag as it was.
func (p *Program) Scan(args []string, known func(value string) bool) []Item {
	p.addStandardFlags()
	var items []Item
	s := scanner{program: p, rest: args}
	s.set = func(f *pflag.Flag, value string) error {
		items = append(items, Item{Flag: f.Name, Value: value, Frozen: slices.Contains(p.abbreviable, f.Name)})
		if !known(value) {
			return nil
		}
		return p.Set(f.Name, value)
	}
	for len(s.rest) > 0 {
		first := len(args) - len(s.rest)
		before := len(items)
		s.operands = nil
		if err := s.next(); err != nil {
			items = append(items[:before], Item{Err: err})
		}
		last := len(args) - len(s.rest) - 1
		for i := before; i < len(items); i++ {
			items[i].First, items[i].Last = first, last
		}
		for i, operand := range s.operands {
			at := last + 1 - len(s.operands) + i
			items = append(items, Item{Value: operand, First: at, Last: at})
		}
	}
	return items
}
