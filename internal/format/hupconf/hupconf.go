// Package hupconf parses cfn-hup's configuration: cfn-hup.conf, hooks.conf and hooks.d.
package hupconf

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/internal/format/ini"
)

// The diagnostic codes of the errors that callers handle specially. Any other error is fatal.
const (
	// CodeSkipped marks a hook that is left out. The other hooks still work.
	CodeSkipped = "skipped-hook"
	// CodePath marks an invalid hook path. It is fatal, but AWS's cfn-hup finds it only after it has detached.
	CodePath = "bad-hook-path"
	// CodeInterval marks an invalid interval. It is like CodePath, but doesn't matter to a single poll.
	CodeInterval = "bad-interval"
	// CodeUmask marks an invalid umask. It doesn't matter to a single poll.
	CodeUmask = "bad-umask"
)

// API says which stack to watch, and how to reach it.
type API struct {
	Stack, Region, URL    string
	Role, CredentialFile  string
	HTTPProxy, HTTPSProxy string
	// FromTags is true if an empty Stack is to be read from the instance's tags.
	FromTags bool
}

// Config is the whole configuration.
type Config struct {
	API      API
	Interval time.Duration
	Umask    int
	Verbose  bool
	Hooks    []Hook
}

// IsHookFile reports whether a file in hooks.d should be read. It is false for backups, and for the files that editors
// and package managers leave behind.
func IsHookFile(name string) bool {
	ext := strings.TrimRight(filepath.Ext(name), "0123456789")
	return !strings.HasSuffix(name, "~") && !strings.HasPrefix(name, ".#") && !strings.HasSuffix(name, "#") &&
		!strings.HasPrefix(ext, ".dpkg-") && !strings.HasPrefix(ext, ".ucf-") &&
		!slices.Contains([]string{
			".bak", ".old", ".orig", ".rej", ".save", ".swp", ".swo", ".rpmnew", ".rpmsave", ".rpmorig",
		}, ext)
}

// ReadMain returns the settings in the [main] section of cfn-hup.conf, and reports any problems to r. It leaves Hooks
// empty. path names the file in messages.
func ReadMain(r *ini.Reader, file *ini.Config, path string) Config {
	c := Config{Interval: 15 * time.Minute, Umask: 0o022}
	s := file.Section("main")
	if s == nil {
		r.Report(initconfig.Error, "missing-key", document.Pos{File: path, Line: 1, Column: 1},
			"there is no [main] section")
		return c
	}
	r.WarnOfComments(s, "stack", "region", "url", "role", "credential-file")
	r.WarnOfMisspellings(s, "stack", "region", "url", "role", "credential-file", "interval", "umask", "verbose",
		"http-proxy", "https-proxy", "from-tags")
	c.API = API{
		Stack: r.Text(s, "stack"), Region: r.Text(s, "region"), URL: r.Text(s, "url"), Role: r.Text(s, "role"),
		HTTPProxy: r.Text(s, "http-proxy"), HTTPSProxy: r.Text(s, "https-proxy"),
		FromTags: r.Bool(s, "from-tags", false),
	}
	if c.API.Role == "" {
		c.API.CredentialFile = r.Text(s, "credential-file")
	}
	if c.API.Stack == "" && !c.API.FromTags {
		r.Report(initconfig.Error, "missing-key", s.Pos, "[main] needs stack, or from-tags=true")
	} else if strings.Contains(c.API.Stack, "\n") {
		r.Report(initconfig.Error, "bad-value", s.Raw("stack").Pos,
			"the value of stack continues on the next line, because that line is indented further")
	}
	c.Verbose = r.Bool(s, "verbose", false)
	if v, ok := r.Get(s, "interval"); ok {
		if c.Interval, ok = ini.Duration(v.Text, time.Minute); !ok || c.Interval < time.Second {
			r.Report(initconfig.Error, CodeInterval, v.Pos,
				"interval must be 1 or more minutes, or a duration of 1s or more such as 30s")
		}
	}
	if v, ok := r.Get(s, "umask"); ok {
		umask, err := strconv.ParseUint("0"+strings.TrimPrefix(strings.TrimPrefix(v.Text, "0"), "o"), 8, 9)
		if c.Umask = int(umask); err != nil {
			r.Report(initconfig.Error, CodeUmask, v.Pos, "umask must be octal, from 000 to 777")
		}
	}
	return c
}
