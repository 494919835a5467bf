package cli

import (
	"strings"
	"testing"
)

// FuzzCommandLines gives every command the same NUL-separated arguments. No command may panic. Whatever precedes
// --signal, cfn-init must still parse that flag, or it could not send FAILURE.
func FuzzCommandLines(f *testing.F) {
	for _, seed := range []string{
		"-\x96v", "-v\xff", "-\xe2\x80\x93stack", "--\xc3", "-vsdemo\x00-rWeb", "--stack=\x00-e\x000x1", "-v=",
		"---", "-", "--timeout\x00--wait-for", "--watch=1e999h", "--\x00-x",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, line string) {
		args := strings.Split(line, "\x00")
		for _, sub := range subcommands() {
			_ = sub.command().Parse(args) // most inputs are invalid
			sub.command().Scan(args, func(string) bool { return true })
		}
		if strings.Contains("\x00"+line+"\x00", "\x00--\x00") { // "--" ends the flags
			return
		}
		c := newInitCommand()
		_ = c.Parse(append(args, "spare", "--signal=Web")) // the last argument may take a value
		if c.signal != "Web" {
			t.Errorf("after %q, --signal is %q", args, c.signal)
		}
	})
}
