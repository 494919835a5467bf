// Package command runs the commands of a config.
package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/internal/secret"
	"example.com/cfn-bootstrap/internal/sys/account"
	"example.com/cfn-bootstrap/internal/sys/platform"
	"example.com/cfn-bootstrap/internal/sys/proc"
)

// Runner runs commands.
type Runner struct {
	Proc     *proc.Runner
	Accounts *account.Database
	// Secrets must be set if any command's env refers to one.
	Secrets *secret.Resolver
}

// Complete runs c's defaults script, and returns c with the keys that the script supplies.
// Without a script, it returns c unchanged.
func (r Runner) Complete(ctx context.Context, c initconfig.Command) (initconfig.Command, error) {
	if !c.Defaults.Set {
		return c, nil
	}
	output, err := r.capture(ctx, commandOf("the defaults script", c.Defaults.V))
	if err != nil {
		return c, err
	}
	completed, err := c.WithDefaults(output)
	if err = cmp.Or(err, checkDefaults(c, completed)); err != nil {
		return c, fmt.Errorf("what the defaults script printed: %w", err)
	}
	return completed, nil
}

func (r Runner) capture(ctx context.Context, c proc.Command) ([]byte, error) {
	output := &proc.Capture{Limit: document.MaxSize}
	c.Stdout = output
	if err := r.Proc.Run(ctx, c); err != nil {
		return nil, err
	}
	data, err := output.Bytes()
	if err != nil {
		err = fmt.Errorf("%s printed more than the limit of 16 MiB", c.Name)
	}
	return data, err
}

// Test runs c's test, and reports whether c should run. It returns true if c has no test.
// A test that fails is not an error.
func (r Runner) Test(ctx context.Context, c initconfig.Command) (bool, error) {
	if !c.Test.Set {
		return true, nil
	}
	p, err := r.process(ctx, "the test of command "+c.Name, c, c.Test.V)
	if err != nil {
		return false, err
	}
	err = r.Proc.Run(ctx, p)
	if _, ran := errors.AsType[*proc.Error](err); ran && ctx.Err() == nil {
		return false, nil
	}
	return err == nil, err
}

// Run runs c's command, as its runas user if it has one. It doesn't run the test.
func (r Runner) Run(ctx context.Context, c initconfig.Command) error {
	p, err := r.process(ctx, "command "+c.Name, c, c.Command.V)
	if err != nil {
		return err
	}
	if c.RunAs.Set {
		if err := r.become(ctx, &p, c); err != nil {
			return fmt.Errorf("runas: %w", err)
		}
	}
	return explainHome(r.Proc.Run(ctx, p), p.Env)
}

// aboutHome matches what tools print when they have no HOME.
var aboutHome = regexp.MustCompile(`\bHOME\b|(?i:home ?dir)|~/|(^|[\s'"])//?\.[a-z]`)

// explainHome adds a hint to err if the command ran without HOME and its output suggests that this mattered. That is
// the usual reason why a command works in a login shell but fails at boot. A nil env means this process's environment.
func explainHome(err error, env []string) error {
	isHome := func(variable string) bool { return strings.HasPrefix(variable, "HOME=") }
	switch {
	case !platform.HasAccounts, proc.Status(err) <= 0, slices.ContainsFunc(env, isHome):
		return err
	case !slices.ContainsFunc(proc.Output(err), aboutHome.MatchString):
		return err
	case env != nil:
		return fmt.Errorf("%w (HOME was unset, as its env replaces the whole environment)", err)
	case os.Getenv("HOME") == "":
		return fmt.Errorf("%w (HOME was unset, as it is under cloud-init and systemd)", err)
	}
	return err
}

func (r Runner) process(
	ctx context.Context, name string, c initconfig.Command, program initconfig.Program,
) (p proc.Command, err error) {
	p = commandOf(name, program)
	p.Linger = proc.UserLinger
	p.Dir = r.Accounts.ExpandHome(ctx, c.Cwd.V)
	p.Env, err = r.environment(ctx, c)
	return p, err
}

func commandOf(name string, p initconfig.Program) proc.Command {
	return proc.Command{Name: name, Args: p.Args, Script: p.Shell}
}

// become makes p run as c's runas user. AWS's cfn-init appends the command to `su USER -c` without quoting it, so
// templates written for it add quotes of their own, which become has to remove.
func (r Runner) become(ctx context.Context, p *proc.Command, c initconfig.Command) error {
	program := c.Command.V
	user, err := r.Accounts.User(ctx, c.RunAs.V)
	if err != nil {
		return err
	}
	switch script := strings.TrimSpace(program.Shell); {
	case len(program.Args) > 0 && strings.ContainsAny(program.Args[0], " \t\n"):
		p.Args = append([]string{user.LoginShell(), "-c"}, program.Args...)
	case len(program.Args) > 0:
	case isQuotedWord(script):
		if err := checkUnquoting(c, script); err != nil {
			return err
		}
		// Let the shell remove the quotes, so that variables expand as they do with AWS's cfn-init.
		unquote := *p
		unquote.Name = "the unquoting of " + p.Name
		unquote.Args = []string{"/bin/sh", "-c", "printf %s " + script}
		unquoted, err := r.capture(ctx, unquote)
		if err != nil {
			return err
		}
		p.Args = []string{user.LoginShell(), "-c", string(unquoted)}
	default:
		p.Args = []string{user.LoginShell(), "-c", program.Shell}
	}
	return r.Accounts.Become(ctx, user, p)
}

// isQuotedWord reports whether a shell would read s as a single word that starts with a quote.
func isQuotedWord(s string) bool {
	if !strings.HasPrefix(s, `"`) && !strings.HasPrefix(s, "'") {
		return false
	}
	var quote byte
	for i := 0; i < len(s); i++ {
		switch c := s[i]; {
		case c == '\\' && quote != '\'':
			i++
		case quote != 0 && c == quote:
			quote = 0
		case quote != 0:
		case c == '"' || c == '\'':
			quote = c
		case strings.IndexByte(" \t\n;&|<>()`", c) >= 0:
			return false
		}
	}
	return quote == 0
}
