package hup

import (
	"path/filepath"
	"slices"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/internal/format/hupconf"
	"example.com/cfn-bootstrap/internal/format/ini"
	"example.com/cfn-bootstrap/internal/sys/input"
)

// ReadConfig reads a configuration directory, and returns what is valid in it along with the problems.
func ReadConfig(dir string) (hupconf.Config, []initconfig.Diagnostic) {
	var (
		r           ini.Reader
		main, hooks ini.Config
		config      hupconf.Config
	)
	if path := filepath.Join(dir, "cfn-hup.conf"); input.INIFile(&r, &main, path) {
		config = hupconf.ReadMain(&r, &main, path)
	}
	hooksDir := filepath.Join(dir, "hooks.d")
	if !input.INIFiles(&r, &hooks, filepath.Join(dir, "hooks.conf"), hooksDir, hupconf.IsHookFile) {
		return config, r.Problems
	}
	config.Hooks = hupconf.ReadHooks(&r, &hooks)
	badPath := slices.ContainsFunc(r.Problems, func(d initconfig.Diagnostic) bool { return d.Code == hupconf.CodePath })
	if len(config.Hooks) == 0 && !badPath {
		r.Report(initconfig.Error, "no-hooks", document.Pos{File: dir},
			"there is no valid hook in hooks.conf or hooks.d")
	}
	return config, r.Problems
}
