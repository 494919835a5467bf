package initconfig

import (
	"strings"

	"example.com/cfn-bootstrap/internal/text/weburl"
)

func (t Target) parseConfig(v value) *Config {
	c := &Config{Entry: v.entry, Target: t}
	v.requireKnown()
	if !v.record("packages", "groups", "users", "sources", "files", "commands", "services") {
		return c
	}
	c.Packages = t.parsePackages(v.get("packages"))
	if t == Windows {
		v.ignoreOnWindows("groups", "users")
	} else {
		c.Groups = parseEach(v.get("groups").sortedEntries(), parseGroup)
		c.Users = parseEach(v.get("users").sortedEntries(), parseUser)
	}
	c.Sources = parseEach(v.get("sources").sortedEntries(), parseSource)
	c.Files = parseEach(v.get("files").sortedEntries(), t.parseFile)
	c.Commands = parseEach(v.get("commands").sortedEntries(), t.parseCommand)
	c.Services = t.parseServices(v.get("services"))
	return c
}

func (v value) ignoreOnWindows(keys ...string) {
	for _, key := range keys {
		if given := v.get(key); !given.empty() {
			given.report(Warning, "doubtful-value", given.entry.Pos, "ignored on Windows")
		}
	}
}

func parseEach[T any](values []value, parse func(value) T) []T {
	parsed := make([]T, len(values))
	for i, v := range values {
		parsed[i] = parse(v)
	}
	return parsed
}

func parseGroup(v value) Group {
	v.checkName()
	v.record("gid")
	return Group{Entry: v.entry, GID: v.get("gid").id()}
}

func parseUser(v value) User {
	v.checkName()
	v.record("uid", "groups", "homeDir")
	u := User{Entry: v.entry, UID: v.get("uid").id(), HomeDir: v.get("homeDir").text()}
	for _, groups := range v.get("groups").texts() {
		for name := range strings.SplitSeq(groups.V, ",") {
			name = strings.TrimSpace(name)
			if name != "" {
				u.Groups = append(u.Groups, valueAt(name, groups.Pos))
			}
		}
	}
	return u
}

func parseSource(v value) Source {
	s := Source{Entry: v.entry, Location: v.text()}
	switch {
	case s.Name == "" || strings.ContainsRune(s.Name, 0):
		v.report(Error, "bad-name", s.Pos, "this is not a valid path for the directory to unpack into")
	case v.empty():
		v.fail("needs the URL or path of an archive")
	case weburl.Is(s.Location.V):
		v.checkURL()
	}
	return s
}

func (v value) checkURL() {
	if _, err := weburl.Parse(v.Text); err != nil {
		v.fail("%v", err)
	}
}
