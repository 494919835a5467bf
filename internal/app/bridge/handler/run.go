package handler

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sirupsen/logrus"

	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/initconfig/pyvalue"
	"example.com/cfn-bootstrap/internal/sys/proc"
	"example.com/cfn-bootstrap/internal/text/display"
)

const maxOutput = 6 << 20 // the most that Lambda returns

// Call is one request for a script.
type Call struct {
	Operation string
	Request   *document.Node
	// The script gets this process's environment, minus the variables that start with a prefix in Without, plus Env.
	Env, Without []string
}

// Result is the outcome of running a script.
type Result struct {
	// Output is the JSON object that the script printed. It is empty if the script printed nothing, and nil if the
	// output was invalid.
	Output *document.Node
	// Err is nil only if the script exited 0, and printed an object or nothing.
	Err error
	// Stderr is the end of the script's standard error. Secrets in it are not masked.
	Stderr string
}

// WithAnswerDeadline returns a context that ends early enough to stop a script and still answer by the deadline. what
// names the deadline in the context's cause.
func WithAnswerDeadline(ctx context.Context, deadline time.Time, what string) (context.Context, context.CancelFunc) {
	margin := min(max(time.Until(deadline)/4, 0), 10*time.Second)
	return context.WithDeadlineCause(ctx, deadline.Add(-margin), errors.New("it ran too close to "+what))
}

// Run runs the script for a call. If ctx ends or the action's timeout passes, it stops the script's process group.
func (h *Handler) Run(ctx context.Context, log logrus.FieldLogger, call Call) Result {
	op := strings.ToLower(call.Operation)
	if !h.Serves(op) {
		return Result{Err: fmt.Errorf("[%s] has no %s_action or default_action", h.Name, op)}
	}
	grace := time.Second
	if deadline, ok := ctx.Deadline(); ok {
		grace = min(max(time.Until(deadline)/10, time.Millisecond), grace)
	}
	timeout := h.timeouts[op]
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("it ran past its timeout of %v", timeout))
	defer cancel()

	request := pyvalue.JSON(call.Request)
	env := slices.DeleteFunc(proc.Environment(), func(variable string) bool {
		hasPrefix := func(prefix string) bool { return strings.HasPrefix(variable, prefix) }
		return slices.ContainsFunc(call.Without, hasPrefix)
	})
	if h.flatten {
		env = flatten(env, "Event", call.Request)
	} else {
		env = proc.AddVariable(env, "EventProperties", request)
	}
	stdout := &proc.Capture{Limit: maxOutput}
	stderr := &stderrTail{}
	runner := &proc.Runner{Log: log, Transcript: stderr}
	runErr := runner.Run(ctx, proc.Command{
		Name: "the script", Script: h.actions[op], Env: append(env, call.Env...), Dir: h.dir,
		Stdin: []byte(request + "\n"), Stdout: stdout, Grace: grace, Linger: grace,
	})
	output, outputErr := parseOutput(stdout)
	return Result{Output: output, Err: cmp.Or(runErr, outputErr), Stderr: stderr.String()}
}

// flatten adds to env a variable for each leaf value of n, named by its path. A list counts as a leaf, and is written
// as JSON.
func flatten(env []string, name string, n *document.Node) []string {
	switch n.Kind {
	case document.Object:
		for _, f := range n.Fields {
			env = flatten(env, name+"_"+f.Key, f.Value)
		}
		return env
	case document.List:
		return proc.AddVariable(env, name, pyvalue.JSON(n))
	default:
		return proc.AddVariable(env, name, n.Text)
	}
}

func parseOutput(stdout *proc.Capture) (*document.Node, error) {
	data, err := stdout.Bytes()
	if err != nil {
		return nil, errors.New("the script printed more than 6 MiB")
	}
	if len(bytes.TrimSpace(data)) == 0 {
		return &document.Node{Kind: document.Object}, nil
	}
	output, err := document.ParseJSON("", data)
	if err == nil && output.Kind != document.Object {
		err = fmt.Errorf("it is %s", output.Kind)
	}
	if err != nil {
		return nil, fmt.Errorf("the script's standard output must be empty or one JSON object, "+
			"so send messages to standard error: %w", err)
	}
	return output, nil
}

// Text returns the text of the scalar at a key of an object, or "" if there is none.
func Text(object *document.Node, key string) string {
	if value := object.Get(key); value.IsScalar() {
		return value.Text
	}
	return ""
}

// Text returns the text of the scalar at a key of the script's output, or "" if there is none.
func (r Result) Text(key string) string { return Text(r.Output, key) }

// Reason returns the script's own message at key. If the script failed without one, Reason returns its error and the
// end of its standard error. Secrets are masked.
func (r Result) Reason(key string, secrets Secrets) string {
	if reason := r.Text(key); reason != "" || r.Err == nil {
		return secrets.Mask(reason)
	}
	// Keep only the end of stderr. It says the most, and an overlong reason would later lose its end.
	const room = 1000
	reason := secrets.Mask(r.Err.Error())
	if stderr := secrets.Mask(display.WithoutColour(strings.Join(proc.Output(r.Err), "\n"))); stderr != "" {
		reason += ": " + strings.ToValidUTF8(stderr[max(len(stderr)-room, 0):], "")
	}
	return reason
}
