package proc

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A shell's exit statuses for a program that it can't start.
const (
	statusCannotExecute = 126
	statusNotFound      = 127
)

// explainScript adds a hint to err if the command is a script saved with a byte order mark or Windows line endings,
// which make a script that exists fail as "not found".
func (c Command) explainScript(err error) error {
	words := slices.Concat(c.Args, strings.Fields(c.Script))
	if len(words) == 0 || !strings.Contains(words[0], "/") {
		return err
	}
	path := words[0]
	if !filepath.IsAbs(path) {
		path = filepath.Join(c.Dir, path)
	}
	switch line := firstLine(path); {
	case strings.HasPrefix(line, "\uFEFF#!"):
		return fmt.Errorf("%w (its file has a byte order mark before the #!; save it without)", err)
	case strings.HasPrefix(line, "#!") && strings.HasSuffix(line, "\r"):
		return fmt.Errorf("%w (its file has CRLF line ends; save it with LF)", err)
	}
	return err
}

// firstLine returns the first line of a script, as far as the kernel would read it, or "" if it can't be read.
func firstLine(path string) string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	f, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer f.Close()
	start, _ := io.ReadAll(io.LimitReader(f, 256)) // this is only for a hint
	line, _, _ := strings.Cut(string(start), "\n")
	return line
}
