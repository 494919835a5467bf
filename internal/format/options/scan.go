package options

import (
	"slices"

	"github.com/spf13/pflag"
)

// Item is one element of a command line: a flag with its value, an operand, or a mistake, which has Err set.
type Item struct {
	// Flag is the flag's full name, and empty for an operand.
	Flag, Value string
	// First and Last are the indexes of the first and last argument that the item spans.
	First, Last int
	// Frozen is true if the flag was defined before [Program.Freeze].
	Frozen bool
	Err    error
}

// Scan reads a command line as [Program.Parse] does, and returns how it read each argument. It is for checking a
// command line without running it. If known returns false for a flag's value, Scan assumes that the value is valid, and
// doesn't set the flag.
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
