package initconfig

import (
	"path"
	"slices"
	"strings"
)

// Target is the operating system that the Metadata is written for. It decides the rules for paths, line endings, and
// package and service managers. It need not be the system that does the parsing.
type Target uint8

// The targets.
const (
	Linux Target = iota
	Windows
)

// String returns "Linux" or "Windows".
func (t Target) String() string {
	if t == Windows {
		return "Windows"
	}
	return "Linux"
}

// packageManagers returns the target's package managers, in the order in which they run.
func (t Target) packageManagers() []string {
	if t == Windows {
		return []string{"msi", "python", "rubygems"}
	}
	return []string{"rpm", "apt", "yum", "zypper", "python", "rubygems"}
}

func (t Target) serviceManagers() []string {
	if t == Windows {
		return []string{"windows"}
	}
	return []string{"sysvinit", "systemd"}
}

// hasManager reports whether v's key is one of managers(t). If it is not, hasManager records a diagnostic, in which
// kind is "package manager" or "service manager".
func (t Target) hasManager(v value, kind string, managers func(Target) []string) bool {
	switch name := v.entry.Name; {
	case slices.Contains(managers(t), name):
		return true
	case t == Windows && slices.Contains(managers(Linux), name) && !v.empty():
		v.report(Error, "bad-name", v.entry.Pos, "Windows has no such %s; it has %s",
			kind, strings.Join(managers(t), ", "))
	default:
		v.unknownKey(kind, managers(t))
	}
	return false
}

func (t Target) separators() string {
	if t == Windows {
		return `/\`
	}
	return "/"
}

// HasDrive reports whether a path starts with a Windows drive and a separator, such as C:\ or C:/.
func HasDrive(name string) bool {
	return len(name) > 2 && name[1] == ':' && strings.ContainsRune(Windows.separators(), rune(name[2]))
}

// checkFilePath describes what is wrong with a file's path. It returns "" if the path is valid.
func (t Target) checkFilePath(name string) string {
	rest := name
	if t == Windows && HasDrive(name) {
		rest = name[len("C:"):]
	}
	switch {
	case t == Windows && strings.HasPrefix(name, "%"):
		return "a file's path must be absolute, and variables in it are not expanded"
	case strings.IndexAny(rest, t.separators()) != 0:
		return "a file's path must be absolute"
	case strings.TrimRight(name, t.separators()) != name || strings.ContainsRune(name, 0):
		return "a file's path must end in its name"
	case t == Windows && strings.ContainsFunc(strings.TrimPrefix(rest, `\\?\`+driveOf(rest)), isForbiddenOnWindows):
		return `a file's path must not hold < > : " | ? * or a control character, such as the tab that "\t" gives`
	}
	return ""
}

// driveOf returns the drive of an extended-length path, such as the C: in \\?\C:\. It returns "" if there is none.
func driveOf(name string) string {
	if rest := strings.TrimPrefix(name, `\\?\`); HasDrive(rest) {
		return rest[:len("C:")]
	}
	return ""
}

func isForbiddenOnWindows(r rune) bool { return r < ' ' || strings.ContainsRune(`<>:"|?*`, r) }

// PathKey normalizes a path for comparison, so that different spellings of it give the same key. It cleans the path,
// and for Windows also lowers its case and turns backslashes into slashes. It does not resolve links.
func (t Target) PathKey(name string) string {
	if t == Windows {
		name = strings.ToLower(strings.ReplaceAll(name, `\`, "/"))
	}
	return path.Clean(name)
}

// withLineEnds converts text to the target's line endings.
func (t Target) withLineEnds(text string) string {
	if t == Windows {
		return strings.ReplaceAll(text, "\n", "\r\n")
	}
	return text
}
