//go:build unix

package services

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"example.com/cfn-bootstrap/internal/sys/atomicfile"
	"example.com/cfn-bootstrap/internal/sys/systemd"
)

// generatorFormat is a systemd generator that gives one init script a unit, as systemd itself did until version 260.
// With a unit, the daemon starts at boot, and outlives the unit that cfn-init runs in. A plain unit file would not do:
// only a generated unit gives way to one that a package installs later, and disappears along with the script.
const generatorFormat = `#!/bin/sh
# Written by cfn-init, since this systemd doesn't run init scripts.
[ -x %[1]s ] || exit 0
cat >"$3/%[2]s" <<'END'
[Unit]
Description=Init script %[1]s
SourcePath=%[1]s
%[3]s

[Service]
Type=forking
ExecStart=%[1]s start
ExecStop=%[1]s stop
RemainAfterExit=yes
GuessMainPID=no
KillMode=process
IgnoreSIGPIPE=no
TimeoutSec=5min
END
`

// lacksUnit reports whether name is an init script that needs our generator: the host boots with systemd, which has
// neither a unit of that name nor its own generator for init scripts.
func (s initScripts) lacksUnit(name string) bool {
	root := filepath.Dir(s.etc)
	anyAt := func(paths ...string) bool {
		return slices.ContainsFunc(paths, func(path string) bool { return exists(filepath.Join(root, path)) })
	}
	const sysv = "/systemd/system-generators/systemd-sysv-generator"
	first, _ := os.Readlink(filepath.Join(root, "sbin/init")) // the only sign of systemd during an image build
	bySystemd := anyAt("/run/systemd/system") || filepath.Base(first) == "systemd"
	return bySystemd && s.exists(name) && !anyAt("/usr/lib"+sysv, "/lib"+sysv) &&
		!anyAt(systemd.UnitPaths(unitName(name))...)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// generator returns the path of a script's generator.
// The name has a fixed suffix, since systemd skips files whose names end like backups.
func (s initScripts) generator(name string) string {
	return filepath.Join(s.etc, "systemd/system-generators", "cfn-init-"+name+"-generator")
}

func (s initScripts) bootLink(name string) string {
	return filepath.Join(s.etc, "systemd/system/multi-user.target.wants", unitName(name))
}

// writeGenerator writes the script's generator. The unit appears at systemd's next reload.
func (s initScripts) writeGenerator(name string) error {
	script := s.script(name)
	if !isPlainName(name) {
		return fmt.Errorf("the name of the init script %s is not valid for a systemd unit", script)
	}
	if info, err := os.Stat(script); err == nil && info.Mode()&0o111 == 0 {
		return fmt.Errorf("%s is not executable", script)
	}
	text, err := os.ReadFile(script)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(s.generator(name)), 0o755); err != nil {
		return err
	}
	stage := atomicfile.NewStage("")
	defer stage.Close()
	generator := fmt.Appendf(nil, generatorFormat, script, unitName(name), orderOf(string(text)))
	return stage.WriteFile(s.generator(name), generator, 0o755)
}

// isPlainName reports whether a name needs no quoting, for systemd or for a shell.
func isPlainName(name string) bool { return regexp.MustCompile(`^[\w.:-]+$`).MatchString(name) }

// orderOf returns the Wants= and After= lines for the dependencies in a script's LSB header.
func orderOf(script string) string {
	const network = "network-online.target"
	facilities := map[string]string{
		"$named": "nss-lookup.target", "$portmap": "rpcbind.target", "$time": "time-sync.target",
	}
	after := []string{network, "remote-fs.target"}
	wants := ""
	header := regexp.MustCompile(`(?m)^#\s*(?:Required|Should)-Start:(.*)`)
	for _, line := range header.FindAllStringSubmatch(script, -1) {
		for word := range strings.FieldsSeq(line[1]) {
			switch {
			case word == "$network":
				wants = "Wants=" + network + "\n"
			case facilities[word] != "":
				after = append(after, facilities[word])
			case isPlainName(word):
				after = append(after, unitName(word))
			}
		}
	}
	return wants + "After=" + strings.Join(after, " ")
}

// setBootLink enables or disables a generated unit by creating or removing its link, which systemctl refuses to do.
func (s initScripts) setBootLink(action Action, name string) error {
	link := s.bootLink(name)
	if err := os.Remove(link); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if action == Disable {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(link), 0o755); err != nil {
		return err
	}
	if err := os.Symlink("/run/systemd/generator.late/"+unitName(name), link); err != nil {
		return err
	}
	return atomicfile.SyncDir(filepath.Dir(link))
}
