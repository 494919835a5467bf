package guest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"example.com/cfn-bootstrap/internal/app/rehearse/event"
)

// installHelpers installs our helpers at the first boot, before any part of UserData can run. Later boots skip it.
func installHelpers() error {
	if exists(bootedMark) {
		return nil
	}
	install := exec.Command(filepath.Join(Dir, Program), "install")
	install.Args[0] = "cfn-bootstrap"
	if output, err := install.CombinedOutput(); err != nil {
		return fmt.Errorf("installing the helpers: %w: %s", err, output)
	}
	return writeFile(bootedMark, nil, 0o644)
}

func areHelpersReplaced() bool {
	return slices.ContainsFunc([]string{"/opt/aws/bin", "/usr/bin", "/usr/local/bin"}, func(dir string) bool {
		program, err := filepath.EvalSymlinks(dir + "/cfn-init")
		return err == nil && filepath.Base(program) != "cfn-bootstrap"
	})
}

func describeHost() *event.Host {
	release, _ := os.ReadFile(firstExisting("/etc/os-release", "/usr/lib/os-release")) // or else it stays nameless
	values := map[string]string{}
	for line := range strings.Lines(string(release)) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		values[key] = strings.Trim(value, `"'`)
	}
	host := &event.Host{Name: values["PRETTY_NAME"], System: values["ID"], Version: values["VERSION_ID"]}
	host.Manager = "yum"
	if strings.Contains(values["ID"]+" "+values["ID_LIKE"], "debian") {
		host.Manager = "apt"
	}
	return host
}
