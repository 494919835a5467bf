package guest

import (
	"context"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/internal/app/rehearse/event"
	"example.com/cfn-bootstrap/internal/sys/systemd"
)

// cloudInitChatter matches the lines of cloud-init's output that aren't worth showing: its banners, its warnings of a
// missing ip or sshd, its stack trace at a shutdown, and failures that have an event of their own.
var cloudInitChatter = regexp.MustCompile(`^ci-info:|^Cloud-init v\.|` +
	`\[WARNING\]: (Could not print|Failed generating key|Ignoring config 'ssh_pwauth|` +
	`Failed to run module|Running module)|Received signal 15|^\s+(Filename|Function|Line number): `)

// emitCloudInitResult emits the events for cloud-init's result if it has finished, and reports whether it has. It emits
// no failures during a shutdown, since a script that a reboot kills has not failed.
func emitCloudInitResult(ctx context.Context) (finished bool) {
	var result struct{ V1 struct{ Errors []string } }
	data, err := os.ReadFile(cloudInitResult)
	if err != nil || json.Unmarshal(data, &result) != nil {
		return false
	}
	data, _ = os.ReadFile(instanceDir + "cloud-config.txt") // UserData may have none
	config, _ := document.Parse("cloud-config.yaml", data)
	emit(event.Event{Ran: hasRunSomething(config)})
	if systemd.ShuttingDown(ctx) {
		return true
	}
	log, _ := os.ReadFile(cloudInitLog) // without it, the errors have less detail
	for _, e := range cloudInitEvents(result.V1.Errors, string(log), len(config.Members()) > 0) {
		emit(e)
	}
	return true
}

var (
	moduleError  = regexp.MustCompile(`(?s)^\('([\w-]+)', (.*)\)$`)
	commandError = regexp.MustCompile(`Command: \[\\?'([^'\\]+).*\\nExit code: (\d+)`)
	// cloud-init only logs these, and goes on.
	boothookError = regexp.MustCompile(
		`(?s)Boothooks script \S+/(\S+) execution error.*?Exit code: (\S+)\nReason: (.*?)\n`)
	unreadPart  = regexp.MustCompile(`Unhandled unknown content-type \(([^)]+)\)`)
	ignoredPart = regexp.MustCompile(`\[WARNING\]: (Failed loading yaml blob.*)`)
	scriptError = regexp.MustCompile(`Command: \['/var/lib/cloud/\S+/(\S+)'\]\nExit code: (\S+)\nReason: (.*)`)
)

// cloudInitEvents converts cloud-init's errors to events. It separates the failures of UserData from those that the
// host may have caused.
func cloudInitEvents(failures []string, log string, hasCloudConfig bool) []event.Event {
	var events []event.Event
	failed := func(step, cause string) {
		events = append(events, event.Event{Part: &event.Failure{Step: step, Error: cause}})
	}
	for _, match := range unreadPart.FindAllStringSubmatch(log, -1) {
		if strings.HasPrefix(match[1], "text/") {
			failed("UserData's MIME", "cloud-init ignores a part of type "+match[1])
		} else { // such as a node's settings for EKS, which are for another program of the AMI
			events = append(events, event.Event{Unread: match[1]})
		}
	}
	if match := ignoredPart.FindStringSubmatch(log); match != nil {
		failed("UserData's cloud-config", match[1])
	}
	if match := boothookError.FindStringSubmatch(log); match != nil {
		failed("UserData's boothook "+match[1], exitOf(match))
	}
	userScripts, _ := os.ReadDir(scriptsDir) // there may be none
	for _, text := range failures {
		module, cause := "init", text
		if match := moduleError.FindStringSubmatch(text); match != nil {
			module, cause = strings.ReplaceAll(match[1], "-", "_"), match[2]
		}
		if match := commandError.FindStringSubmatch(cause); match != nil {
			cause = match[1] + " exited with status " + match[2]
		}
		scripts := scriptError.FindAllStringSubmatch(log, -1)
		switch {
		case strings.HasPrefix(module, "scripts_") && len(scripts) > 0:
			last := scripts[len(scripts)-1]
			failure := &event.Failure{Step: "UserData, " + last[1], Error: exitOf(last)}
			events = append(events, failureOfScript(failure, module == "scripts_user" && len(userScripts) == 1))
		case !slices.Contains(machineModules(), module):
			failed("cloud-init's "+module, cause)
		case hasCloudConfig: // or else the module has failed at the image's own settings
			events = append(events, event.Event{Module: module})
		}
	}
	return events
}

// exitOf describes how a command ended. match[2] is its exit code, or "-" if it has none, and match[3] is the reason.
func exitOf(match []string) string {
	if match[2] == "-" {
		return match[3]
	}
	return "exit status " + match[2]
}

// machineModules returns the cloud-init modules that need a real machine's disk, clock, console or daemons.
func machineModules() []string {
	return strings.Fields(`disk_setup mounts growpart resizefs ntp keyboard locale timezone set_hostname update_hostname
		snap lxd rsyslog ssh set_passwords grub_dpkg selinux disable_ec2_metadata install_hotplug`)
}

// hasRunSomething reports whether cloud-init has found a script, a boothook, or cloud-config that changes the host.
func hasRunSomething(config *document.Node) bool {
	found := false
	for _, dir := range []string{scriptsDir, instanceDir + "boothooks", "/var/lib/cloud/scripts"} {
		_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error { // it may not be there
			found = found || err == nil && !entry.IsDir()
			return err
		})
	}
	// cloud-init ignores a key that it doesn't know, so a misspelt runcmd does nothing.
	acting := strings.Fields(`bootcmd write_files packages package_update package_upgrade users groups yum_repos apt
		ca_certs timezone hostname fqdn mounts fs_setup ssh_authorized_keys chpasswd snap ansible power_state`)
	return found || slices.ContainsFunc(acting, func(key string) bool { return config.Get(key) != nil })
}
