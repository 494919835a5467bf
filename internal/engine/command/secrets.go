package command

import (
	"context"
	"errors"
	"slices"
	"strings"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/internal/text/secretref"
)

// References returns those in a command's env, which is the only place for them.
func References(c initconfig.Command) []string {
	var references []string
	for _, variable := range c.Env {
		references = append(references, secretref.Find(variable.V)...)
	}
	return references
}

// environment returns c's env with the values of its secrets, or nil for ours.
func (r Runner) environment(ctx context.Context, c initconfig.Command) ([]string, error) {
	var env []string
	for _, variable := range c.Env {
		expanded, err := r.Secrets.Expand(ctx, variable.V)
		if err != nil {
			return nil, err
		}
		env = append(env, expanded.Reveal())
	}
	return env, nil
}

// checkDefaults keeps a script's output, which may come from anywhere, from choosing secrets to read.
func checkDefaults(written, completed initconfig.Command) error {
	for _, variable := range completed.Env {
		isSame := func(other initconfig.Value[string]) bool { return other.V == variable.V }
		if secretref.In(variable.V) && !slices.ContainsFunc(written.Env, isSame) {
			return errors.New("only the Metadata can refer to a secret")
		}
	}
	return nil
}

// checkUnquoting keeps a secret from becoming shell, as one in "echo $TOKEN" would when that is unquoted.
func checkUnquoting(c initconfig.Command, word string) error {
	if len(References(c)) == 0 || !expands(word) {
		return nil
	}
	return errors.New("the command is in double quotes, which would turn a secret in its env into shell; " +
		"leave the quotes out, or use single ones")
}

// expands reports whether a shell would put anything into a word.
func expands(word string) bool {
	var quote byte
	for i := 0; i < len(word); i++ {
		switch c := word[i]; {
		case quote != 0 && c == quote:
			quote = 0
		case quote == '\'':
		case c == '\\':
			i++
		case strings.IndexByte("$`", c) >= 0:
			return true
		case quote == 0 && (c == '"' || c == '\''):
			quote = c
		}
	}
	return false
}
