package platform

import (
	"slices"
	"strings"
)

// overlay returns Windows's environment for a run that was started with own, and goes on in a boot that has fresh.
// Windows's values win, since the computer may have been renamed and programs installed. The run keeps its settings,
// and whatever Windows doesn't define.
func overlay(own, fresh []string) []string {
	env := slices.Clone(own)
	for _, variable := range fresh {
		name, value := splitVariable(variable)
		at := slices.IndexFunc(env, func(other string) bool {
			otherName, _ := splitVariable(other)
			return otherName == name
		})
		switch {
		case strings.HasPrefix(name, "CFN_INIT_"): // these are options, and a run's don't change half way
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

// splitVariable returns the name in capitals, as Windows ignores its case.
func splitVariable(variable string) (name, value string) {
	name, value, _ = strings.Cut(variable, "=")
	return strings.ToUpper(name), value
}

// isSetting reports whether a variable tells the helpers whom to talk to, and how.
func isSetting(name string) bool {
	return strings.HasPrefix(name, "CFN_") || strings.HasPrefix(name, "AWS_") ||
		strings.HasSuffix(name, "_PROXY") || strings.HasSuffix(name, "_CA_BUNDLE") ||
		slices.Contains([]string{
			"CA_OVERRIDE", "ENDPOINTS_OVERRIDE", "SSL_CERT_FILE", "SSL_CERT_DIR",
			"USERPROFILE", // where .aws is
		}, name)
}

// joinPaths adds to a PATH the directories that only the other has.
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
