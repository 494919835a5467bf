// Package proc runs other programs. Each runs in its own process group or Windows job, and has its output streamed. A
// background process that it leaves behind can't make the caller hang. Start with [Runner.Run].
package proc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/sirupsen/logrus"

	"example.com/cfn-bootstrap/internal/secret"
	"example.com/cfn-bootstrap/internal/text/display"
)

// The default waits.
const (
	// UserLinger is the [Command.Linger] for a user's command: how long its output may stay open after it has exited.
	UserLinger      = 30 * time.Second
	toolLinger      = time.Second
	stopGracePeriod = 5 * time.Second
)

// Command is a program to run.
type Command struct {
	// Name identifies the command in messages. Messages never show Args, which may hold secrets.
	Name string
	// Args[0] is looked up on the PATH in Env, or on Windows as CreateProcess would. If Args is empty, the system's
	// shell runs Script.
	Args   []string
	Script string
	// Env is the whole environment. Nil means this process's environment.
	Env []string
	Dir string
	// User is the user to run as. Nil means this process's user.
	User *User
	// Stdin is all of standard input.
	Stdin []byte
	// Stdout receives standard output, unmasked, so that only standard error is logged. Nil means that both are logged.
	Stdout io.Writer
	// Linger is how long to wait, after the command exits, for children that keep its output open. Zero means 1 s.
	Linger time.Duration
	// Grace is the time between SIGTERM and SIGKILL when the command is stopped. Zero means 5 s.
	Grace time.Duration
}

// User holds the user and group ids that a process runs with.
type User struct {
	Uid, Gid uint32 //nolint:revive // as the standard library spells them
	Groups   []uint32
}

// Transcript records commands and their output.
type Transcript interface {
	io.Writer
	Note(text string)
}

// Runner runs commands. Only Log is required.
type Runner struct {
	Log        logrus.FieldLogger
	Transcript Transcript
	// Redactor masks secrets in commands' output, except in what goes to [Command.Stdout].
	Redactor *secret.Redactor
	// OnStart is called with each command's process group once it has started. OnOutput is called whenever a command
	// writes output.
	OnStart  func(pgid int)
	OnOutput func()
	// OnJob is called with the [Job] that identifies a command: just before the command starts, and again once it has
	// started. It is called with nil when the command has ended.
	OnJob func(*Job)
}

// Error is the failure of a command that started successfully.
type Error struct {
	Name string
	// Status is the exit status, or -1 if the command was killed by a signal or stopped.
	Status int
	Err    error
	// Output is the last lines that the command printed.
	Output []string
}

func (e *Error) Error() string { return e.Name + " " + e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

// Output returns the last lines that a failed command printed, or nil if err does not wrap an [*Error].
func Output(err error) []string {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Output
	}
	return nil
}

// Describe returns err's text, followed by the last lines that the failed command printed, if err came from one.
// Each of those lines starts with "| ". Colour codes are removed.
func Describe(err error) string {
	lines := append([]string{err.Error()}, Output(err)...)
	return display.WithoutColour(strings.Join(lines, "\n| "))
}

// Status returns the exit status in err. It returns 0 if err is nil, and -1 if the command did not start or did not
// exit by itself.
func Status(err error) int {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Status
	}
	if err == nil {
		return 0
	}
	return -1
}

// Run runs c, and waits until it has exited and either its output is closed or c.Linger has passed. If ctx ends first,
// Run stops c's whole process group. If c starts but fails or is stopped, the error is an [*Error].
func (r *Runner) Run(ctx context.Context, c Command) error {
	if r.Transcript == nil {
		return r.run(ctx, c, io.Discard)
	}
	r.Transcript.Note("Running " + c.Name)
	err := r.run(ctx, c, r.Transcript)
	if err != nil {
		r.Transcript.Note("Failed: " + err.Error())
	} else {
		r.Transcript.Note("Completed successfully.")
	}
	return err
}

func (r *Runner) run(ctx context.Context, c Command, transcript io.Writer) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	last := &tail{onWrite: r.OnOutput}
	output := r.Redactor.Writer(io.MultiWriter(last, transcript))
	var pipes streams
	defer pipes.close()
	if r.OnJob != nil {
		defer r.OnJob(nil)
	}
	cmd, group, err := r.start(c, &pipes, output)
	if err != nil {
		return fmt.Errorf("cannot start %s: %w", c.Name, c.explainScript(err))
	}
	defer group.release()
	if r.OnStart != nil {
		r.OnStart(cmd.Process.Pid)
	}
	if r.OnJob != nil {
		r.OnJob(startedJob(cmd.Process.Pid))
	}
	exited := make(chan error, 1)
	go func() { exited <- cmd.Wait() }()

	linger := cmp.Or(c.Linger, toolLinger)
	select {
	case err = <-exited:
		if pipes.wait(ctx, linger) {
			return c.failure(err, last)
		}
		if ctx.Err() == nil {
			r.Log.Warnf("%s exited, but after %v something that it started still holds its output; "+
				"going on, and no longer logging it", c.Name, linger)
			pipes.abandon()
			return c.failure(err, last)
		}
	case <-ctx.Done():
	}
	group.end(cmp.Or(c.Grace, stopGracePeriod))
	if !pipes.wait(context.WithoutCancel(ctx), 100*time.Millisecond) {
		pipes.abandon()
	}
	return &Error{c.Name, -1, fmt.Errorf("was stopped: %w", context.Cause(ctx)), last.lines()}
}

func (r *Runner) start(c Command, pipes *streams, output io.WriteCloser) (*exec.Cmd, group, error) {
	defer pipes.closeChildEnds()
	cmd, err := prepare(c, pipes, output)
	if err != nil {
		return nil, group{}, err
	}
	if r.OnJob != nil {
		r.OnJob(startingJob(cmd))
	}
	g, err := startGroup(cmd)
	return cmd, g, err
}

func prepare(c Command, pipes *streams, output io.WriteCloser) (*exec.Cmd, error) {
	if c.Env == nil {
		c.Env = os.Environ()
	}
	if c.Dir != "" { // check first, or the kernel's error would blame the program
		if _, err := os.Stat(c.Dir + "/"); err != nil {
			return nil, fmt.Errorf("working directory %s: %w", c.Dir, errors.Unwrap(err))
		}
	}
	cmd, err := newCmd(c)
	if err != nil {
		return nil, err
	}
	cmd.Env = c.Env
	cmd.Dir = c.Dir
	if cmd.Stderr, err = pipes.output(output, c.User); err != nil {
		return nil, err
	}
	cmd.Stdout = cmd.Stderr
	if c.Stdout != nil {
		if cmd.Stdout, err = pipes.output(nopCloser{c.Stdout}, c.User); err != nil {
			return nil, err
		}
	}
	if c.Stdin != nil {
		if cmd.Stdin, err = pipes.input(c.Stdin); err != nil {
			return nil, err
		}
	}
	return cmd, nil
}

func (c Command) failure(err error, last *tail) error {
	exit, ok := errors.AsType[*exec.ExitError](err)
	if !ok {
		return err
	}
	reason := fmt.Errorf("exited with status %d", exit.ExitCode())
	if !exit.Exited() {
		reason = fmt.Errorf("was ended by a %v", exit.ProcessState)
	}
	if exit.ExitCode() == statusCannotExecute || exit.ExitCode() == statusNotFound {
		reason = c.explainScript(reason)
	}
	return &Error{c.Name, exit.ExitCode(), reason, last.lines()}
}
