package platform

import (
	"slices"
	"strings"
)

// overlay returns the environment for a run that resumes after a reboot on Windows. own is the environment that the run
// started with, and fresh is the one that Windows gives after the reboot.
//
// Values in fresh win, since the computer may have been renamed and programs installed. The run keeps its own settings
// (see isSetting), and the variables that fresh lacks. The two PATHs are merged.
func overlay(own, fresh []string) []string {
	env := slices.Clone(own)
	for _, variable := range fresh {
		name, value := splitVariable(variable)
		at := slices.IndexFunc(env, func(other string) bool {
			otherName, _ := splitVariable(other)
			return otherName == name
		})
		switch {
		case strings.HasPrefix(name, "CFN_INIT_"): // these set options, which must not change during a run
		case at < 0:
			env = append(env, variable)
		case name == "PATH":
			_, earlier := splitVariable(env[at])
			env[at] = "Path=" + joinPaths(value, earlier)
		case !isSetting(name):
			env[at] = variable
		}
	}
	return env
}

// splitVariable splits NAME=value. It returns the name in upper case, because Windows ignores case in names.
func splitVariable(variable string) (name, value string) {
	name, value, _ = strings.Cut(variable, "=")
	return strings.ToUpper(name), value
}

// isSetting reports whether a variable configures the helpers: their options, credentials, endpoints, proxies or trust.
func isSetting(name string) bool {
	return strings.HasPrefix(name, "CFN_") || strings.HasPrefix(name, "AWS_") ||
		strings.HasSuffix(name, "_PROXY") || strings.HasSuffix(name, "_CA_BUNDLE") ||
		slices.Contains([]string{
			"CA_OVERRIDE", "ENDPOINTS_OVERRIDE", "SSL_CERT_FILE", "SSL_CERT_DIR",
			"USERPROFILE", // where .aws is
		}, name)
}

// joinPaths returns the directories of two PATH values, in order and without duplicates.
func joinPaths(path, other string) string {
	var dirs []string
	for dir := range strings.SplitSeq(path+";"+other, ";") {
		isSame := func(known string) bool {
			return strings.EqualFold(strings.TrimRight(known, `\`), strings.TrimRight(dir, `\`))
		}
		if dir != "" && !slices.ContainsFunc(dirs, isSame) {
			dirs = append(dirs, dir)
		}
	}
	return strings.Join(dirs, ";")
}
