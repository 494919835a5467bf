package template

import (
	"slices"
	"strings"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/initconfig/document"
)

// IsWindows reports whether the UserData or the Metadata clearly belongs to a Windows instance. Either may be nil.
func IsWindows(userData, metadata *document.Node) bool {
	if userData != nil && strings.HasPrefix(userData.Text, "#!") {
		return false
	}
	marks := []string{"<script>", "<powershell>", "cfn-init.exe", "task: executescript"}
	isMarked := func(mark string) bool { return strings.Contains(strings.ToLower(userData.Text), mark) }
	if userData != nil && slices.ContainsFunc(marks, isMarked) {
		return true
	}
	configs := metadata.Get(initconfig.InitKey).Members()
	return slices.ContainsFunc(configs, func(f document.Field) bool { return IsWindowsConfig(f.Value) }) &&
		!slices.ContainsFunc(configs, func(f document.Field) bool {
			return f.Value.Get("files") != nil && !IsWindowsConfig(f.Value)
		})
}

// IsWindowsConfig reports whether a config is clearly for Windows.
func IsWindowsConfig(config *document.Node) bool {
	paths := slices.Concat(config.Get("files").Members(), config.Get("sources").Members())
	if slices.ContainsFunc(paths, func(f document.Field) bool { return strings.HasPrefix(f.Key, "/") }) {
		return false
	}
	return config.Get("packages").Get("msi") != nil || config.Get("services").Get("windows") != nil ||
		slices.ContainsFunc(paths, func(f document.Field) bool { return initconfig.HasDrive(f.Key) })
}
