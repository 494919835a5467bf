package initconfig

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/cfn-bootstrap/initconfig/document"
)

// defaultPause is how long a run waits after a command on Windows, in case the command has started a reboot.
const defaultPause = time.Minute

func (t Target) parseCommand(v value) Command {
	c := Command{Entry: v.entry, target: t, written: v.Node}
	if !v.record("command", "test", "undo", "env", "cwd", "ignoreErrors", "waitAfterCompletion", "defaults", "runas") {
		return c
	}
	c.Command = parseProgram(v.get("command"))
	c.Test = parseProgram(v.get("test"))
	if undo := v.get("undo"); undo.unknown() || !undo.empty() {
		c.Undo = parseProgram(undo)
	}
	c.Defaults = parseProgram(v.get("defaults"))
	c.Cwd = v.get("cwd").text()
	c.RunAs = v.get("runas").text()
	c.IgnoreErrors = v.get("ignoreErrors").boolean()
	wait := v.get("waitAfterCompletion")
	c.WaitsForReboot = wait.Is(document.String) && strings.EqualFold(wait.Text, "forever")
	c.MayReboot = c.WaitsForReboot || t == Windows
	if t == Windows && !c.WaitsForReboot {
		c.Pause = parsePause(wait)
	}
	if t == Windows && c.RunAs.Set {
		v.get("runas").fail("Windows can't run a command as another user")
	}
	for _, variable := range v.get("env").entries() {
		name := variable.entry.Name
		if strings.ContainsAny(name, "=\x00") {
			variable.report(Error, "bad-name", variable.entry.Pos, `a variable's name must not hold "="`)
		}
		c.Env = append(c.Env, valueAt(name+"="+variable.secretText().V, variable.entry.Pos))
	}
	if v.get("command").absent() && v.get("defaults").absent() {
		v.report(Error, "missing-key", c.Pos, `a command needs "command"`)
	}
	return c
}

func parsePause(v value) time.Duration {
	if v.absent() {
		return defaultPause
	}
	seconds, err := strconv.ParseUint(strings.TrimSpace(v.Text), 10, 31)
	if err != nil {
		v.fail(`must be a whole number of seconds, or "forever"`)
	}
	return time.Duration(seconds) * time.Second
}

func parseProgram(v value) Value[Program] {
	if v.absent() {
		return Value[Program]{}
	}
	if v.refuseSecrets(`a secret must not become part of a command; put it in "env", and use that variable`) {
		return Value[Program]{}
	}
	if v.Kind != document.List {
		return valueAt(Program{Shell: v.anyText().V}, v.Pos)
	}
	if len(v.Items) == 0 {
		v.fail("an empty list names no program")
	}
	return valueAt(Program{Args: parseEach(v.items(), func(arg value) string { return arg.anyText().V })}, v.Pos)
}

// WithDefaults returns a copy of c whose missing keys are filled in from output, the JSON object that c.Defaults
// printed. The command's own keys win, and "env" is merged variable by variable. It returns an error if output is not a
// JSON object, or if the merged command is invalid. c must come from parsed Metadata.
func (c Command) WithDefaults(output []byte) (Command, error) {
	defaults, err := document.ParseJSON("", output)
	if err != nil {
		return c, err
	}
	if defaults.Kind != document.Object {
		return c, errors.New("not a JSON object")
	}
	merged := overlay(defaults, c.written)
	merged.Fields = slices.DeleteFunc(merged.Fields, func(f document.Field) bool { return f.Key == "defaults" })
	for i, f := range merged.Fields {
		if f.Key == "env" && defaults.Get("env").Is(document.Object) {
			merged.Fields[i].Value = overlay(defaults.Get("env"), f.Value)
		}
	}
	var problems []Diagnostic
	c = c.target.parseCommand(value{Node: merged, entry: c.Entry, problems: &problems})
	for _, d := range problems {
		if d.Severity == Error {
			err = errors.Join(err, errors.New(join(d.Path, d.Message)))
		}
	}
	return c, err
}

// overlay returns an object with the fields of base and top. Where both have a key, top wins.
func overlay(base, top *document.Node) *document.Node {
	inTop := func(f document.Field) bool { return top.Get(f.Key) != nil }
	fields := slices.DeleteFunc(slices.Clone(base.Fields), inTop)
	return &document.Node{Kind: document.Object, Fields: append(fields, top.Members()...), Pos: base.Pos}
}
