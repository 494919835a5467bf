//go:build unix

package services

import (
	"context"
	"os"
	"path"
	"slices"
	"strings"

	"example.com/cfn-bootstrap/internal/sys/proc"
	"example.com/cfn-bootstrap/internal/sys/systemd"
)

const initScriptsDir = "/etc/init.d"

// Reread makes systemd reread its unit files. Without systemd it does nothing.
func Reread(ctx context.Context, runner *proc.Runner) error {
	if !systemd.Booted() {
		return nil
	}
	_, err := runner.Query(ctx, "systemctl", "daemon-reload")
	return err
}

func (s *systemdManager) ForgetFailures(ctx context.Context, name string) {
	_ = s.conn.ResetFailedUnitContext(ctx, unitName(name)) // a unit that isn't loaded has no failures
}

func (s *systemdManager) Dependents(ctx context.Context, name string) []string {
	if isTemplate(name) {
		return nil
	}
	properties, _ := s.conn.GetUnitPropertiesContext(ctx, unitName(name))
	var units []string
	for _, relation := range []string{"RequiredBy", "BoundBy", "ConsistsOf"} {
		units = append(units, systemd.Get[[]string](properties, relation)...)
	}
	return slices.DeleteFunc(units, func(unit string) bool {
		return path.Ext(unit) != ".service" && path.Ext(unit) != ".socket"
	})
}

// DefinedOnlyBy returns the services that could not be stopped once file is removed, because it is their only unit file
// or init script. For a template, that includes its instances. It leaves out the service that this process runs in.
func DefinedOnlyBy(ctx context.Context, file string) []string {
	name := path.Base(file)
	if !isOnlyDefinition(file) {
		return nil
	}
	names := []string{name}
	if isTemplate(name) && systemd.Booted() {
		names = append(instancesOf(ctx, file), name)
	}
	own := systemd.ServiceOf(ctx, os.Getpid())
	return slices.DeleteFunc(names, func(name string) bool { return Same(name, own) })
}

func isOnlyDefinition(file string) bool {
	info, err := os.Lstat(file)
	if err != nil {
		return false
	}
	name := path.Base(file)
	places := []string{path.Join(initScriptsDir, scriptName(name))}
	if systemd.Booted() {
		places = append(places, systemd.UnitPaths(unitName(name))...)
	}
	defines := false
	for _, place := range places {
		other, err := os.Lstat(place)
		if err == nil && !os.SameFile(info, other) {
			return false
		}
		defines = defines || err == nil
	}
	// A link that has another unit's name is only an alias, and one to /dev/null a mask.
	target, err := os.Readlink(file)
	return defines && (err != nil || path.Base(target) == name || path.Dir(file) == initScriptsDir)
}

func instancesOf(ctx context.Context, template string) []string {
	conn, err := systemd.Connect(ctx)
	if err != nil {
		return nil // the step that stops the template will say why
	}
	defer conn.Close()
	units, _ := conn.ListUnitsContext(ctx)
	var instances []string
	for _, unit := range units {
		if strings.Contains(unit.Name, "@") && DefinedBy(unit.Name, template) {
			instances = append(instances, unit.Name)
		}
	}
	return instances
}
