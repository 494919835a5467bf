package schema

import (
	"fmt"
	"regexp"
	"time"

	"github.com/dlclark/regexp2"
	"github.com/santhosh-tekuri/jsonschema/v6"
)

const matchTimeout = time.Second

// compilePattern prefers Go's engine, whose time is linear. Look-arounds and back-references need one that backtracks.
func (s *Schema) compilePattern(pattern string) (jsonschema.Regexp, error) {
	if linear, err := regexp.Compile(pattern); err == nil {
		return linear, nil
	}
	re, err := regexp2.Compile(pattern, regexp2.RE2)
	if err != nil {
		return nil, err
	}
	re.MatchTimeout = matchTimeout
	return backtrackingPattern{re, s}, nil
}

type backtrackingPattern struct {
	*regexp2.Regexp
	schema *Schema
}

// MatchString reports whether text matches. It records a timeout in the schema, because the validator can't accept an
// error, and "no match" could make invalid properties pass.
func (p backtrackingPattern) MatchString(text string) bool {
	if p.schema.matchErr != nil {
		return false
	}
	matches, err := p.Regexp.MatchString(text)
	if err != nil { // don't wrap err: it quotes the text, which may be a secret
		p.schema.matchErr = fmt.Errorf("the schema's pattern %s took more than %v to match", p, matchTimeout)
	}
	return matches
}
