package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"example.com/cfn-bootstrap/internal/fakeaws"
)

const initScript = "case-script"

func serviceNames() []string { return []string{"case-plain", "case-reloads", initScript} }

const prepareScript = `
for name in case-plain case-reloads; do
	printf '%s\n' '[Unit]' StartLimitIntervalSec=0 '[Install]' WantedBy=multi-user.target '[Service]' \
		"ExecStartPre=/bin/sh -c 'echo start >>/srv/case.in/$name'" 'ExecStart=/bin/sleep infinity' \
		>/etc/systemd/system/$name.service
done
echo "ExecReload=/bin/sh -c 'echo reload >>/srv/case.in/case-reloads'" >>/etc/systemd/system/case-reloads.service
printf '%s\n' '#!/bin/sh' '### BEGIN INIT INFO' '# Provides: case-script' '# Default-Start: 2 3 4 5' \
	'# Default-Stop: 0 1 6' '### END INIT INFO' 'case $1 in' \
	'start) echo start >>/srv/case.in/case-script; touch /run/case-script ;;' 'stop) rm -f /run/case-script ;;' \
	'status) test -e /run/case-script || exit 3 ;;' esac >/etc/init.d/case-script
chmod 755 /etc/init.d/case-script
update-rc.d case-script defaults; update-rc.d case-script disable # as every case leaves it
mkdir -p /srv/accounts /etc/systemd/system/case-script.service.d
printf '[Unit]\nStartLimitIntervalSec=0\n' >/etc/systemd/system/case-script.service.d/limit.conf
cp -p /etc/{passwd,group,shadow,gshadow} /srv/accounts
systemctl daemon-reload`

const resetScript = `cp -p /srv/accounts/* /etc
rm -rf /srv/case /srv/case.in /var/lib/cfn-init /var/lib/cfn-hup /etc/cfn /var/log/cfn-*
mkdir /srv/case /srv/case.in; echo target >/srv/case/target`

// host applies cases to the throwaway host that this process runs on, with the helpers on its PATH.
type host struct {
	standIn  *fakeaws.Server
	packages []string
}

func newHost(packages []string) (*host, error) {
	if _, err := os.Stat("/run/systemd/container"); err != nil {
		return nil, errors.New("this changes accounts and services, so it is only for a throwaway host")
	}
	if output, status := sh(prepareScript); status != 0 {
		return nil, errors.New(output)
	}
	standIn, err := fakeaws.Start()
	return &host{standIn, packages}, err
}

func sh(script string) (output string, status int) {
	cmd := exec.Command("bash", "-c", "umask 022\n"+script)
	cmd.Dir = "/"
	said, _ := cmd.CombinedOutput() // the exit status shows a failure
	return string(said), cmd.ProcessState.ExitCode()
}

func (h *host) apply(c Case) Result {
	defer h.begin(c)()
	result := Result{Seed: c.Seed}
	if len(c.Updates) == 0 {
		result.Outcomes = []Outcome{h.run(c, c.command()), h.run(c, c.command())}
	}
	for _, u := range c.Updates {
		h.standIn.SetResources(map[string]fakeaws.Resource{"Web": {
			Metadata: u.Metadata, Status: u.Status, PhysicalID: u.PhysicalID, Updated: time.Unix(u.Time, 0),
		}})
		result.Outcomes = append(result.Outcomes, h.run(c, "cfn-hup --no-daemon"))
	}
	return result
}

func (c Case) command() string {
	if c.Sets == "" {
		return "cfn-init /srv/case.in/metadata.json"
	}
	return "cfn-init /srv/case.in/metadata.json -c " + c.Sets
}

func (c Case) mentions(text string) bool { return strings.Contains(c.String(), text) }

// begin puts the host in the case's state. end undoes the changes that the next begin would not reset.
func (h *host) begin(c Case) (end func()) {
	metadata, _ := json.Marshal(object{"AWS::CloudFormation::Init": c.Init}) // it is plain data
	script := fmt.Sprintf("%s\nprintf %%s %s >/srv/case.in/metadata.json\ncd /srv/case\n%s\n",
		resetScript, quote(string(metadata)), strings.Join(c.Setup, "\n"))
	if len(c.Updates) > 0 {
		script += h.hupScript(c)
	}
	sh(script)
	return func() {
		for _, name := range serviceNames() {
			if c.mentions(name) {
				sh(fmt.Sprintf("systemctl stop %s; systemctl disable %[1]s", name)) // --now skips an init script
			}
		}
		if c.mentions(`"packages"`) {
			sh(fmt.Sprintf("for p in %s; do dpkg -P $p; rpm -e $p; done", strings.Join(h.packages, " ")))
		}
	}
}

// hupScript configures cfn-hup with keys and a URL, so that it needs no IMDS.
func (h *host) hupScript(c Case) string {
	main := "[main]\nstack=demo\nregion=us-east-1\ncredential-file=/etc/cfn/keys\nurl=http://" + h.standIn.Plain + "\n"
	keys := "AWSAccessKeyId=" + fakeaws.AccessKey + "\nAWSSecretKey=" + fakeaws.SecretKey + "\n"
	var hooks strings.Builder
	for i, hook := range c.Hooks {
		fmt.Fprintf(&hooks, "[h%d]\ntriggers=%s\npath=%s\n", i, hook.Triggers, hook.Path)
		fmt.Fprintf(&hooks, "action=echo h%d $(env | grep ^CFN_ | grep -v _FILE= | sort) >>/srv/case.in/events\n", i)
	}
	return fmt.Sprintf("umask 077; mkdir /etc/cfn; cd /etc/cfn\n"+
		"echo %s >cfn-hup.conf; echo %s >keys; echo %s >hooks.conf",
		quote(main), quote(keys), quote(hooks.String()))
}

func (h *host) run(c Case, command string) Outcome {
	said, status := sh("timeout 120 " + command)
	return Outcome{Status: status, Said: said[max(0, len(said)-400):], Host: h.snapshot(c)}
}
