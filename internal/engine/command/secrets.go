package command

import (
	"context"
	"errors"
	"slices"
	"strings"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/internal/text/secretref"
)

// References returns the secret references in c's env, the only part of a command that may have any.
func References(c initconfig.Command) []string {
	var references []string
	for _, variable := range c.Env {
		references = append(references, secretref.Find(variable.V)...)
	}
	return references
}

// environment returns c's env with its secret references expanded.
// It returns nil if c has no env, which means that the command inherits this process's environment.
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

// checkDefaults returns an error if the defaults script has added a secret reference to the env.
// The script's output may come from anywhere, so it must not choose which secrets are read.
func checkDefaults(written, completed initconfig.Command) error {
	for _, variable := range completed.Env {
		isSame := func(other initconfig.Value[string]) bool { return other.V == variable.V }
		if secretref.In(variable.V) && !slices.ContainsFunc(written.Env, isSame) {
			return errors.New("only the Metadata can refer to a secret")
		}
	}
	return nil
}

// checkUnquoting returns an error if removing word's quotes could turn a secret into shell code.
// Unquoting "echo $TOKEN" expands the variable, and a second shell then parses its value.
func checkUnquoting(c initconfig.Command, word string) error {
	if len(References(c)) == 0 || !expands(word) {
		return nil
	}
	return errors.New("the command is in double quotes, which would turn a secret in its env into shell; " +
		"leave the quotes out, or use single ones")
}

// expands reports whether a shell would substitute a variable or a command's output in word.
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
