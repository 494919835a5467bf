package cli

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"example.com/cfn-bootstrap/internal/format/shell"
)

// TestManualCommandLines reads each of cfn-bootstrap's command lines in the manual with the real flags.
func TestManualCommandLines(t *testing.T) {
	t.Parallel()
	top, topErr := filepath.Glob("../../docs/*.md")
	below, belowErr := filepath.Glob("../../docs/*/*.md")
	if err := errors.Join(topErr, belowErr); err != nil {
		t.Fatal(err)
	}
	checked := 0
	for _, page := range slices.Concat(top, below, []string{"../../README.md"}) {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		for _, line := range commandLines(string(text)) {
			command, args, ok := commandOf(line)
			if !ok {
				t.Errorf("%s: %q: there is no such command", page, line)
				continue
			}
			checked++
			for _, item := range command.Scan(args, isLiteral) {
				if item.Err != nil {
					t.Errorf("%s: %q: %v", page, line, item.Err)
				}
			}
		}
	}
	if checked < 30 {
		t.Errorf("found only %d command lines", checked)
	}
}

func isLiteral(value string) bool { return !strings.Contains(value, shell.Unknown) }

// commandLines finds the calls in blocks and spans of code, each as its words.
func commandLines(markdown string) (lines [][]string) {
	code := regexp.MustCompile("(?s)```(?:bash|sh)\n(.*?)```|(?m:^ *(?:\\$(?: sudo)?|- run:) ([^\n]*))|`(cfn-[^`\n]*)`")
	ours := regexp.MustCompile(`^cfn-(bootstrap|init|signal|hup|get-metadata)$`)
	either := func(*shell.Command) shell.Outcome { return shell.Either }
	for _, match := range code.FindAllStringSubmatch(markdown, -1) {
		for _, call := range shell.Follow(strings.Join(match[1:], ""), either).Commands {
			if len(call.Args) < 2 || !ours.MatchString(call.Program()) {
				continue
			}
			line := []string{call.Program()}
			for _, word := range call.Args[1:] {
				line = append(line, word.Text)
			}
			lines = append(lines, line)
		}
	}
	return lines
}

func commandOf(line []string) (command Command, args []string, ok bool) {
	if line[0] == "cfn-bootstrap" {
		line = line[1:]
	}
	for _, sub := range subcommands() {
		if sub.name == strings.TrimPrefix(line[0], "cfn-") {
			return sub.command(), line[1:], true
		}
	}
	return Command{}, nil, false
}
