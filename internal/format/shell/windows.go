package shell

import (
	"path"
	"regexp"
	"strings"
)

var (
	// A statement of cmd.exe or PowerShell goes on past a quoted separator, and past a line end after ^ or `.
	windowsStatement = regexp.MustCompile("(?:\"[^\"\\n]*\"|'[^'\\n]*'|[\\^`]\\r?\\n|[^\\n&|;<>{}])+")
	windowsWord      = regexp.MustCompile("(?:\"[^\"\\n]*\"|'[^'\\n]*'|[^\\s\\^`])+")
	windowsVariable  = regexp.MustCompile(`%[^%\s]+%|![^!\s]+!|[$@(].*`)
)

// ScanWindows returns the commands in a script for cmd.exe or PowerShell. It doesn't follow the control flow, so the
// trace is Partial and every command is Conditional. Program names are in lower case, without directory or .exe.
func ScanWindows(script string) Trace {
	trace := Trace{Partial: true}
	for _, span := range windowsStatement.FindAllStringIndex(script, -1) {
		c := &Command{Offset: span[0], End: span[1], Conditional: true, Tested: true}
		statement := script[span[0]:span[1]]
		if strings.HasPrefix(script[span[1]:], ">") { // the 2 of 2>file
			statement = strings.TrimSuffix(strings.TrimSuffix(statement, " 1"), " 2")
		}
		if strings.HasPrefix(script[span[1]:], "{") { // a block or a ${variable}, which may stand for anything
			statement += "$"
		}
		for _, word := range windowsWord.FindAllStringIndex(statement, -1) {
			text := strings.NewReplacer(`"`, "", "'", "").Replace(statement[word[0]:word[1]])
			if strings.HasPrefix(text, "#") {
				break
			}
			if len(c.Args) > 0 {
				text = windowsVariable.ReplaceAllString(text, Unknown)
			}
			c.Args = append(c.Args, wordAt(span[0]+word[0], text))
		}
		if len(c.Args) > 0 {
			program := path.Base(strings.ToLower(strings.ReplaceAll(c.Args[0].Text, `\`, "/")))
			c.Args[0] = wordAt(c.Args[0].Offset(), strings.TrimSuffix(program, ".exe"))
			trace.Commands = append(trace.Commands, c)
		}
	}
	return trace
}
