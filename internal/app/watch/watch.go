// Package watch implements cfn-init --watch. It builds an extra config for a run, which sets up cfn-hup to repeat that
// run. Dry runs and drift treat the config like any other. Rollbacks never undo it, so that a later update can still
// fix the host.
package watch

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/sirupsen/logrus"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/internal/app/session"
	"example.com/cfn-bootstrap/internal/format/hupconf"
	"example.com/cfn-bootstrap/internal/format/ini"
	"example.com/cfn-bootstrap/internal/sys/systemd"
	"example.com/cfn-bootstrap/internal/text/awsname"
	"example.com/cfn-bootstrap/packaging"
)

// ConfigName is what logs and records call the config.
const ConfigName = "--watch"

const (
	mainPath        = "/etc/cfn/cfn-hup.conf"
	hooksPath       = "/etc/cfn/hooks.conf"
	hooksDir        = "/etc/cfn/hooks.d"
	environmentPath = "/etc/default/cfn-hup"
	unitPath        = "/etc/systemd/system/cfn-hup.service"
	initScriptPath  = "/etc/init.d/cfn-hup"

	// marker is in every file that --watch writes. Only files with the marker are ever overwritten.
	marker = "# Written by cfn-init --watch, which will undo any edit.\n"
)

// Options say how a run is to be repeated.
type Options struct {
	Interval time.Duration
	AWS      session.AWS
	// Flags are the arguments of cfn-init for each update.
	Flags []string
	// Gate and Fleet are the values of --gate and --fleet in Flags, which cfn-hup needs to know too.
	Gate  bool
	Fleet string
	// RefreshEvery is the period of a second hook, which runs cfn-init with RefreshFlags. Zero means no such hook.
	RefreshEvery time.Duration
	RefreshFlags []string
}

// Run is the run to repeat.
type Run struct {
	Resource   string
	ConfigSets []string
	Configs    []*initconfig.Config
}

// Config returns the config that sets up cfn-hup, to be applied after the run's own. It doesn't change the host. It
// returns an error if cfn-hup could not run, or if an existing cfn-hup.conf watches another stack.
func (o Options) Config(log logrus.FieldLogger, run Run) (*initconfig.Config, error) {
	bin, err := programsDir()
	if err != nil {
		return nil, err
	}
	h := host{root: os.DirFS("/"), bin: bin, systemd: systemd.Booted(), environment: os.Environ()}
	return builder{o, run, h, log}.build()
}

// Needs reports whether file is cfn-hup.conf or cfn-hup's unit or init script, without which cfn-hup can't run.
func Needs(file string) bool { return file == mainPath || slices.Contains(servicePaths(), file) }

func servicePaths() []string { return append(systemd.UnitPaths(path.Base(unitPath)), initScriptPath) }

type builder struct {
	Options
	Run
	host
	log logrus.FieldLogger
}

func (b builder) build() (*initconfig.Config, error) {
	mainFile, err := b.mainFile()
	if err != nil {
		return nil, err
	}
	config := &initconfig.Config{
		Entry: initconfig.Entry{Name: ConfigName},
		Files: slices.Concat(mainFile, b.hookFile(), b.environmentFile(), b.serviceFile()),
	}
	// The sysvinit manager also handles units on a host with systemd.
	service := initconfig.Service{
		Entry: initconfig.Entry{Name: "cfn-hup"}, Manager: "sysvinit", Enabled: set(true), EnsureRunning: set(true),
	}
	for _, f := range config.Files {
		service.Triggers = append(service.Triggers, set(initconfig.NewTrigger("files", "", f.Name)))
	}
	config.Services = append(config.Services, service)
	return config, nil
}

func set[T any](v T) initconfig.Value[T] { return initconfig.Value[T]{V: v, Set: true} }

func file(name string, mode uint32, content string) []initconfig.File {
	return []initconfig.File{{Entry: initconfig.Entry{Name: name}, Mode: set(mode), Content: set(content)}}
}

// mainFile returns cfn-hup.conf, or nothing if someone else provides it. Their file must be valid and name our stack.
func (b builder) mainFile() ([]initconfig.File, error) {
	if text, found := b.foreign(mainPath); found {
		return nil, b.checkMain(text)
	}
	settings := map[string]string{
		"stack": b.AWS.Stack, "region": b.AWS.Region, "url": b.AWS.URL, "interval": b.Interval.String(),
		"role": b.AWS.Role, "credential-file": b.AWS.CredentialFile,
		"http-proxy": b.AWS.Proxies.HTTP, "https-proxy": b.AWS.Proxies.HTTPS,
	}
	if b.AWS.CredentialFile != "" { // --credential-file wins over --role, but in this file role would win
		delete(settings, "role")
	}
	text := marker + "[main]\n"
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		if strings.ContainsAny(settings[key], "\r\n") {
			return nil, fmt.Errorf("--%s has a line break in it", key)
		}
		if settings[key] != "" {
			text += key + "=" + iniValue(settings[key]) + "\n"
		}
	}
	return file(mainPath, 0o600, text), nil
}

func (b builder) checkMain(text string) error {
	if text == "" { // the file has yet to be downloaded, or only root may read it
		return nil
	}
	var r ini.Reader
	var parsed ini.Config
	var theirs hupconf.Config
	if r.Add(&parsed, mainPath, []byte(text)) {
		theirs = hupconf.ReadMain(&r, &parsed, mainPath)
	}
	for _, problem := range r.Problems {
		if problem.Severity == initconfig.Error {
			return fmt.Errorf("cfn-hup would not start: %s", problem.Text())
		}
	}
	ours := awsname.StackName(b.AWS.Stack)
	if stack := awsname.StackName(theirs.API.Stack); stack != "" && stack != ours {
		return fmt.Errorf("%s watches stack %s and not %s, and a host has one cfn-hup; correct or remove that file",
			mainPath, stack, ours)
	}
	if theirs.Interval != b.Interval {
		b.log.Warnf("%s was not written by --watch, so its interval of %v stays", mainPath, theirs.Interval)
	}
	return nil
}

// hookFile returns the hook. Each resource and choice of configSets has its own.
func (b builder) hookFile() []initconfig.File {
	name := b.hookName()
	text := fmt.Sprintf("%s%s[%s]\ntriggers=%s\npath=Resources.%s.Metadata.%s\n%s", marker, b.othersDigest(),
		name, hupconf.Update, b.Resource, initconfig.InitKey, b.configSetsLine())
	if b.Gate {
		text += hupconf.GateKey + "=true\n"
	}
	if b.Fleet != "" {
		text += hupconf.FleetKey + "=" + iniValue(b.Fleet) + "\n"
	}
	text += b.actionLine(b.Flags)
	if b.RefreshEvery > 0 { // no other hook of ours has a space in its name
		text += fmt.Sprintf("[%s secrets]\n%s=%v\n", name, hupconf.EveryKey, b.RefreshEvery)
		text += b.actionLine(b.RefreshFlags)
	}
	return file(hookPathOf(name), 0o600, text)
}

func (b builder) actionLine(flags []string) string {
	words := []string{shellWord(path.Join(b.bin, "cfn-init"))}
	for _, flag := range flags {
		words = append(words, shellWord(flag))
	}
	return "action=" + iniValue(strings.Join(words, " ")) + "\n"
}

func hookPathOf(name string) string { return path.Join(hooksDir, name+".conf") }

func (b builder) configSetsLine() string {
	return hupconf.ConfigSetsKey + "=" + iniValue(hupconf.FormatConfigSets(b.ConfigSets)) + "\n"
}

// hookName returns the hook's name, which has the configSets joined with dashes. "a,b" and "a-b" would get the same
// name, so whichever is set up second on a host also gets a digest of its configSets.
func (b builder) hookName() string {
	if slices.Equal(b.ConfigSets, []string{"default"}) {
		return url.QueryEscape("cfn-init-" + b.Resource)
	}
	plain := url.QueryEscape("cfn-init-" + b.Resource + "-" + strings.Join(b.ConfigSets, "-"))
	sum := sha256.Sum256([]byte(b.configSetsLine()))
	distinct := fmt.Sprintf("%s-%x", plain, sum[:4])
	_, hasDistinct := b.read(hookPathOf(distinct))
	if text, taken := b.read(hookPathOf(plain)); hasDistinct || taken && b.isForOtherConfigSets(text) {
		return distinct
	}
	return plain
}

// isForOtherConfigSets reports whether the text of a hook's file is for other configSets than this run's. In a file
// from an earlier release, only the action names the configSets.
func (b builder) isForOtherConfigSets(text string) bool {
	if strings.Contains(text, "\n"+hupconf.ConfigSetsKey+"=") {
		return !strings.Contains(text, "\n"+b.configSetsLine())
	}
	flag := regexp.MustCompile(`'--configsets=([^']*)'|--configsets=(\S*)`).FindStringSubmatch(text)
	return flag != nil && !slices.Equal(hupconf.ParseConfigSets(flag[1]+flag[2]), b.ConfigSets)
}

// othersDigest returns a comment line with a digest of the cfn-hup files that the Metadata itself provides. When they
// change, the hook's file changes too, which makes cfn-hup reread its configuration.
func (b builder) othersDigest() string {
	var all []byte
	for _, c := range b.Configs {
		for _, f := range c.Files {
			if name := path.Clean(f.Name); name == mainPath || name == hooksPath || path.Dir(name) == hooksDir {
				all = fmt.Appendf(all, "%q %q %q\n", name, f.Content.V, f.Source.V)
			}
		}
	}
	if all == nil {
		return ""
	}
	return fmt.Sprintf("# The Metadata's own files for cfn-hup: %x\n", sha256.Sum256(all))
}

// environmentFile returns a file that gives the daemon this run's proxy, CA and endpoint variables. It returns nothing
// if there are none, or if someone else provides the file.
func (b builder) environmentFile() []initconfig.File {
	theirs, found := b.foreign(environmentPath)
	var text string
	for _, variable := range slices.Sorted(slices.Values(b.environment)) {
		name, value, _ := strings.Cut(variable, "=")
		switch {
		case value == "" || !isInherited(name):
		case !found:
			text += name + "=" + doubleQuoted(value) + "\n"
		case !strings.Contains(theirs, name+"="):
			b.log.Warnf("%s was not written by --watch, so cfn-hup may lack this run's %s", environmentPath, name)
		}
	}
	if text == "" {
		return nil
	}
	return file(environmentPath, 0o600, marker+text)
}

func isInherited(variable string) bool {
	return strings.HasPrefix(variable, "AWS_ENDPOINT_URL_") || slices.Contains([]string{
		"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "all_proxy", "no_proxy",
		"REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "AWS_CA_BUNDLE", "CA_OVERRIDE", "ENDPOINTS_OVERRIDE",
		"AWS_EC2_METADATA_SERVICE_ENDPOINT", "AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE", "CFN_BOOTSTRAP_VAR",
	}, variable)
}

// serviceFile returns a unit or an init script, if the host has none that it could use.
func (b builder) serviceFile() []initconfig.File {
	unit, initScript := packaging.HupService(b.bin)
	usable := []string{initScriptPath}
	ours := file(initScriptPath, 0o755, initScript+marker)
	if b.systemd {
		usable = servicePaths()
		ours = file(unitPath, 0o644, unit+marker)
	}
	for _, name := range usable {
		if _, found := b.foreign(name); found {
			return nil
		}
	}
	return ours
}

// foreign reports whether a file comes from the Metadata or from anything else but --watch, and returns its text if
// that is known.
func (b builder) foreign(name string) (text string, found bool) {
	for _, c := range slices.Backward(b.Configs) {
		for _, f := range c.Files {
			if path.Clean(f.Name) == name && f.Link {
				return "", true
			}
			if path.Clean(f.Name) == name {
				return f.Content.V, true
			}
		}
	}
	text, exists := b.read(name)
	return text, exists && !strings.Contains(text, marker)
}
