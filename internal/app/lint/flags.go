package lint

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/cfn-bootstrap/internal/format/options"
	"example.com/cfn-bootstrap/internal/format/shell"
)

// checkFlags reports the first mistake in a helper's command line. Later mistakes are mostly consequences of the first.
func (l *linter) checkFlags(s *script, c *call) {
	item, problem := c.combinationProblem()
	if i := slices.IndexFunc(c.items, func(item options.Item) bool { return l.flagProblem(c, item) != "" }); i >= 0 {
		item, problem = c.items[i], l.flagProblem(c, c.items[i])
	}
	if problem != "" {
		c.faulty = true
		l.report(s.callSeverity(c), "bad-flag", s.place(c.args[item.First].Offset()),
			"%s in %s: %s", c.Program(), s.from, problem)
	}
}

func (l *linter) flagProblem(c *call, item options.Item) string {
	word := c.args[item.First].Text
	spelling, _, _ := strings.Cut(word, "=")
	bare := strings.TrimLeft(spelling, "-–—‑−")
	isFlagName := len(bare) > 1 && c.definition.Lookup(bare) != nil
	switch {
	case isFlagName && bare != spelling && spelling != "--"+bare:
		return fmt.Sprintf("write --%s, with two plain dashes", bare)
	case item.Err != nil && c.Program() == "cfn-signal" && strings.HasPrefix(word, "-s"):
		return "-s is --success here, and takes true or false; the stack is --stack"
	case item.Err != nil && isLiteral(spelling):
		return strings.ReplaceAll(item.Err.Error(), shell.Unknown, "...") + l.otherHelper(c, spelling)
	case item.Last > item.First && c.isFlag(item.Value):
		return fmt.Sprintf("%s has no value, so the next flag is read as its value", word)
	case item.Value == "" && isAmong(item.Flag, "stack resource") && !c.has("from-tags"):
		return fmt.Sprintf("--%s is empty", item.Flag)
	}
	return ""
}

// isFlag reports whether a word is one of the helper's flags.
func (c *call) isFlag(word string) bool { return defines(c.definition, word) }

func defines(p *options.Program, word string) bool {
	spelling, _, _ := strings.Cut(word, "=")
	if name, isLong := strings.CutPrefix(spelling, "--"); isLong {
		return p.Lookup(name) != nil
	}
	return len(word) == len("-x") && word[0] == '-' && p.ShorthandLookup(word[1:]) != nil
}

// otherHelper returns a suffix for a message that names the helpers which have a flag that c's helper lacks, or "".
func (l *linter) otherHelper(c *call, spelling string) string {
	owners := slices.DeleteFunc(slices.Sorted(maps.Keys(l.Helpers)), func(name string) bool {
		return !defines(l.Helpers[name](), spelling)
	})
	if len(owners) == 0 || c.isFlag(spelling) {
		return ""
	}
	return "; it belongs to " + strings.Join(owners, " and ")
}

// combinationProblem looks for flags that parse, but can't work together. It returns the item to blame and a message,
// which is "" if there is no problem.
func (c *call) combinationProblem() (options.Item, string) {
	stack, hasStack := c.item("stack")
	resource, hasResource := c.item("resource")
	operand, hasOperand := c.item("")
	reason, hasReason := c.item("reason")
	// With a flag that AWS's helpers lack, a resource may not be needed.
	hasNewFlag := slices.ContainsFunc(c.items, func(item options.Item) bool { return item.Flag != "" && !item.Frozen })
	switch {
	case c.Program() == "cfn-hup", c.has("check"), c.mayHaveMoreFlags():
	case hasOperand && hasResource && operand.First > 0 && c.args[operand.First-1].Text == "--signal":
		return operand, "write --signal=TARGET, with an equals sign"
	case hasOperand && hasResource && c.Program() != "cfn-get-metadata":
		return operand, "this argument belongs to no flag, and can't be combined with --resource"
	case hasOperand, c.has("from-tags"), c.has("template"), hasNewFlag && !hasStack && !hasResource:
	case hasReason && !hasResource && strings.HasPrefix(c.args[reason.First].Text, "-r"):
		return reason, "-r is --reason here, so no resource is named; write --resource"
	case hasResource && !hasStack:
		return resource, "--resource needs --stack"
	case hasStack && !hasResource && !hasNewFlag:
		return stack, "--stack needs --resource"
	}
	return options.Item{}, ""
}
