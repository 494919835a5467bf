package hup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/initconfig/pyvalue"
	"example.com/cfn-bootstrap/internal/format/hupconf"
	"example.com/cfn-bootstrap/internal/format/options"
	"example.com/cfn-bootstrap/internal/sys/account"
	"example.com/cfn-bootstrap/internal/sys/atomicfile"
	"example.com/cfn-bootstrap/internal/sys/platform"
	"example.com/cfn-bootstrap/internal/sys/proc"
	"example.com/cfn-bootstrap/internal/text/display"
	"example.com/cfn-bootstrap/services"
)

// onFailureTimeout limits the on-failure command of a hook that has no timeout, as it holds up every other hook.
const onFailureTimeout = 5 * time.Minute

func (p *Poller) runAction(ctx context.Context, c comparison) error {
	action := script{name: "the action", text: c.hook.Action.Text, timeout: c.hook.Timeout}
	action.variables = map[string]string{}
	if c.revisions != nil && !c.retries {
		action.variables[SpareRejectedVariable] = "1"
	}
	if c.revisions != nil && c.revisions.mustReport {
		action.variables[TellVariable] = "1"
	}
	return p.runScript(ctx, c, action)
}

// runOnFailure runs a hook's on-failure command. The error's text is untrusted, so it is passed only in the
// environment, and never in the script.
func (p *Poller) runOnFailure(ctx context.Context, c comparison, cause error, failures int) {
	// The bar in front of each line of output is for logs. A script gets the lines as they were printed.
	text := strings.ReplaceAll(proc.Describe(cause), "\n| ", "\n")
	err := p.runScript(ctx, c, script{
		name: "the on-failure command", text: c.hook.OnFailure, timeout: cmp.Or(c.hook.Timeout, onFailureTimeout),
		variables: map[string]string{
			"CFN_HOOK_NAME":     c.hook.Name,
			"CFN_HOOK_ERROR":    display.Indented(text),
			"CFN_HOOK_FAILURES": strconv.Itoa(failures),
		},
	})
	if err != nil {
		p.log.Errorf("hook [%s]: %s", c.hook.Name, proc.Describe(err))
	}
}

// script is one of a hook's commands.
type script struct {
	name, text string
	timeout    time.Duration
	variables  map[string]string
}

// runScript runs a script as the hook's user, with the watched value in the CFN_OLD_* and CFN_NEW_* variables.
func (p *Poller) runScript(ctx context.Context, c comparison, s script) error {
	if s.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, s.timeout, fmt.Errorf("it ran past its timeout of %v", s.timeout))
		defer cancel()
	}
	if err := services.AddNeedrestartRule(); err != nil {
		p.log.Warnf("needrestart may restart cfn-hup while a hook runs: %v", err)
	}
	action, err := p.shellCommand(ctx, s.name, s.text, c.hook.RunAs)
	if err != nil {
		return err
	}
	for name, value := range s.variables {
		action.Env = proc.AddVariable(action.Env, name, value)
	}
	for age, value := range map[string]*document.Node{"OLD": c.old(), "NEW": c.new} {
		if !pyvalue.Truthy(value) || c.hook.Every > 0 {
			continue
		}
		name := fmt.Sprintf("CFN_%s_%s", age, c.hook.Part)
		text := variableText(value)
		action.Env = proc.AddVariable(action.Env, name, text)
		if c.hook.Part != hupconf.Metadata {
			continue
		}
		path, err := p.writePrivate(text, action)
		if err != nil { // most actions never read the file, and this action may be the one that frees the disk
			p.log.Warnf("hook [%s] gets no %s_FILE: %v", c.hook.Name, name, err)
			continue
		}
		defer os.Remove(path)
		action.Env = append(action.Env, name+"_FILE="+path)
	}
	return p.runner.Run(ctx, action)
}

func (p *Poller) shellCommand(ctx context.Context, name, text, runAs string) (proc.Command, error) {
	c := proc.Command{Name: name, Script: text, Env: inheritable(), Linger: proc.UserLinger}
	if runAs == "" {
		return c, nil
	}
	if !platform.HasAccounts {
		p.log.Warnf("runas=%s is ignored on Windows", runAs)
		return c, nil
	}
	accounts := account.NewDatabase(p.runner)
	user, err := accounts.User(ctx, runAs)
	if err == nil {
		c.Args = []string{user.LoginShell(), "-c", text}
		err = accounts.Become(ctx, user, &c)
	}
	if err != nil {
		return c, fmt.Errorf("runas: %w", err)
	}
	return c, nil
}

// inheritable returns our environment without the variables that would mislead an action: the first-boot options, and
// those that describe another hook's change.
func inheritable() []string {
	forFirstBoot := slices.Concat(options.FirstBoot.Variables("CFN_INIT"), options.FirstBoot.Variables("CFN_SIGNAL"))
	return slices.DeleteFunc(proc.Environment(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		hasPrefix := func(prefix string) bool { return strings.HasPrefix(name, prefix) }
		return slices.Contains(forFirstBoot, name) ||
			slices.ContainsFunc([]string{"CFN_OLD_", "CFN_NEW_", "CFN_HOOK_"}, hasPrefix)
	})
}

// writePrivate writes a temporary file that only the action's user can read.
func (p *Poller) writePrivate(content string, action proc.Command) (path string, err error) {
	for _, dir := range []string{filepath.Clean(p.vars.Run("")), os.TempDir()} {
		path = p.stage.TempName(dir)
		if err = createFor(action, path, content); err == nil {
			break
		}
		_ = os.Remove(path)
	}
	return path, err
}

func createFor(action proc.Command, path, content string) error {
	f, err := atomicfile.CreatePrivate(path)
	if err != nil {
		return err
	}
	_, err = f.WriteString(content)
	if err == nil && action.User != nil {
		err = f.Chown(int(action.User.Uid), int(action.User.Gid))
	}
	return errors.Join(err, f.Close())
}
