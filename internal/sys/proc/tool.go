package proc

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Tool returns a command for one of the system's own programs. Its PATH also
// has the usual directories, which cron and a command's own env may leave out.
func Tool(args ...string) Command {
	return Command{Name: filepath.Base(args[0]), Args: args, Env: append(os.Environ(), "PATH="+toolPath())}
}

// WithEnv returns c with more variables.
func (c Command) WithEnv(variables ...string) Command {
	c.Env = slices.Concat(c.Env, variables)
	return c
}

// FindTool returns the path of the program that [Tool] would run.
func FindTool(name string) (string, bool) {
	path, err := lookPath(name, []string{"PATH=" + toolPath()}, "")
	return path, err == nil
}

// Query runs a read-only [Tool] in the C locale, without adding it to the transcript. It returns the tool's standard
// output, even if the tool fails.
func (r *Runner) Query(ctx context.Context, args ...string) (string, error) {
	return r.QueryCommand(ctx, Tool(args...))
}

// QueryCommand is like [Runner.Query], for a prepared command. c.Env must be the whole environment.
func (r *Runner) QueryCommand(ctx context.Context, c Command) (string, error) {
	var out strings.Builder
	c = c.WithEnv("LC_ALL=C")
	c.Stdout = &out
	err := r.run(ctx, c, io.Discard)
	return out.String(), err
}

func notFound(name, search string) error {
	// Putting a whole command line in a list's first item is a common mistake. It may hold a secret, so quote only its
	// first word.
	if program, _, spaced := strings.Cut(name, " "); spaced {
		return fmt.Errorf("%q is not a program: in a list, each argument is a separate item", program+" ...")
	}
	return fmt.Errorf("%q is not on the PATH (%s)", name, search)
}
