package shell

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Unquoted returns the offset in script at which text appears outside quotes, in an argument or an assignment. It
// returns -1 if there is no such place, or if the script doesn't parse.
func Unquoted(script, text string) int {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return -1
	}
	for node := range syntax.Preorder(file) {
		var words []*syntax.Word
		if call, ok := node.(*syntax.CallExpr); ok {
			words = call.Args
		} else if assign, ok := node.(*syntax.Assign); ok && assign.Value != nil {
			words = []*syntax.Word{assign.Value}
		}
		for _, word := range words {
			for _, part := range word.Parts {
				if literal, ok := part.(*syntax.Lit); ok && strings.Contains(literal.Value, text) {
					return int(literal.Pos().Offset()) + strings.Index(literal.Value, text)
				}
			}
		}
	}
	return -1
}
