package guest

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

const agentUnit = `[Unit]
Description=cfn-rehearse's stand-in for AWS
DefaultDependencies=no
Before=sysinit.target cloud-init-local.service cloud-init-main.service

[Service]
Type=notify
ExecStart=` + Dir + "/" + Program + " " + RoleAgent + "\n"

// userDataUnit runs UserData on a host without cloud-init. It has the name and the ordering of cloud-init's own unit,
// since other units and scripts depend on both.
const userDataUnit = `[Unit]
Description=UserData, run as cloud-init would
After=multi-user.target

[Service]
Type=oneshot
RemainAfterExit=yes
TimeoutSec=0
KillMode=process
ExecStart=` + Dir + "/" + Program + " " + RoleUserData + "\n"

const userDataService = "cloud-final.service"

// runInit isolates and configures the guest, and then executes systemd. It runs as the guest's first process, so that
// nothing from the image runs before the real metadata service is cut off.
func runInit(plan Plan) error {
	if os.Getpid() != 1 {
		return errors.New("this must be the first process of a throwaway host")
	}
	systemd := firstExisting("/usr/lib/systemd/systemd", "/lib/systemd/systemd")
	if systemd == "" {
		return errors.New("the image has no systemd: /usr/lib/systemd/systemd is missing; " +
			"build one with it, as the Containerfiles in examples/rehearsal do")
	}
	if err := isolate(); err != nil {
		return fmt.Errorf("cannot keep the host from a real metadata service, so it isn't booted: %w", err)
	}
	if err := configure(plan); err != nil {
		return err
	}
	// Docker mounts the container's own cgroup read-only.
	if err := unix.Access("/sys/fs/cgroup/cgroup.procs", unix.W_OK); errors.Is(err, unix.EROFS) {
		if err := unix.Mount("", "/sys/fs/cgroup", "", unix.MS_REMOUNT|unix.MS_BIND, ""); err != nil {
			return fmt.Errorf("systemd needs to write to /sys/fs/cgroup: %w", err)
		}
	}
	return unix.Exec(systemd, []string{systemd}, []string{"container=" + os.Getenv("container")})
}

func firstExisting(paths ...string) string {
	i := slices.IndexFunc(paths, exists)
	if i < 0 {
		return ""
	}
	return paths[i]
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// isolate redirects IMDS and the stand-in's address to the stand-in's listeners, and blocks the addresses of the other
// services that hand out credentials.
func isolate() error {
	address := netip.MustParseAddrPort
	imds := netip.MustParseAddr("169.254.169.254")
	if err := claimAddress(imds); err != nil {
		return err
	}
	for _, other := range []string{"fd00:ec2::254", "169.254.170.2", "169.254.170.23", "fd00:ec2::23"} {
		if err := blockAddress(netip.MustParseAddr(other)); err != nil {
			return err
		}
	}
	return redirectTraffic(Program, map[netip.AddrPort]netip.AddrPort{
		netip.AddrPortFrom(imds, 80):     address(imdsListener),
		address(standInAddress + ":80"):  address(plainListener),
		address(standInAddress + ":443"): address(tlsListener),
		address(standInAddress + ":53"):  address(dnsListener),
	})
}

const units = "/run/systemd/system/"

func configure(plan Plan) error {
	environment := IMDSSetting + " AWS_CA_BUNDLE=" + caBundles()[0]
	files := map[string]string{
		units + Program + ".service":                         agentUnit,
		units + "sysinit.target.d/" + Program + ".conf":      "[Unit]\nWants=" + Program + ".service\n",
		"/run/systemd/system.conf.d/zz-" + Program + ".conf": "[Manager]\nDefaultEnvironment=" + environment + "\n",
		// An empty unit is masked. Nothing on the host sets its network up, so these would wait until they time out.
		units + "systemd-networkd-wait-online.service": "",
		units + "NetworkManager-wait-online.service":   "",
	}
	if plan.Offline {
		plan.Nameserver = standInAddress
	}
	if plan.Nameserver != "" {
		_ = os.Remove("/etc/resolv.conf") // it is often a link
		files["/etc/resolv.conf"] = "nameserver " + plan.Nameserver + "\n"
	}
	if err := errors.Join(chooseShell(plan), chooseRunner(plan, files)); err != nil {
		return err
	}
	for path, content := range files {
		if err := writeFile(path, []byte(content), 0o644); err != nil {
			return err
		}
	}
	return addHosts(plan)
}

// chooseShell links /bin/sh to bash if the AMI does so. Debian's dash would fail commands that are written for that
// AMI.
func chooseShell(plan Plan) error {
	shell, _ := filepath.EvalSymlinks("/bin/sh") // without one, there is nothing to replace
	if !plan.ShIsBash || filepath.Base(shell) != "dash" || !exists("/bin/bash") {
		return nil
	}
	return errors.Join(os.Remove("/bin/sh"), os.Symlink("bash", "/bin/sh"))
}

// chooseRunner adds the files that make cloud-init, or else our own unit, run UserData. The choice lasts through
// reboots, even if UserData installs cloud-init or turns it off.
func chooseRunner(plan Plan, files map[string]string) error {
	switch {
	case usesCloudInit():
	case !exists(bootedMark) && firstExisting("/usr/bin/cloud-init", "/usr/local/bin/cloud-init") != "":
		return seedCloudInit(plan, files)
	default:
		files[units+userDataService] = userDataUnit
		files[cloudInitSwitch] = ""
	}
	return nil
}

// awsHostsLine matches an /etc/hosts entry for an AWS name, from the image or from an earlier boot. Such an entry could
// override ours.
var awsHostsLine = regexp.MustCompile(`(?m)^.*\.amazonaws\.com.*\n`)

// addHosts points AWS's names at the stand-in in /etc/hosts, and in the templates from which cloud-init may rewrite
// that file.
func addHosts(plan Plan) error {
	own, _ := os.Hostname()                       // without one, the line is for localhost alone
	configured, _ := os.ReadFile("/etc/hostname") // systemd takes that, if there is one
	hosts := "\n127.0.0.1 localhost " + own + " " + strings.TrimSpace(string(configured)) + "\n"
	for _, name := range plan.Hosts {
		hosts += standInAddress + " " + name + "\n"
	}
	templates, _ := filepath.Glob("/etc/cloud/templates/hosts.*.tmpl") // the pattern is valid
	for _, path := range append(templates, "/etc/hosts") {
		before, _ := os.ReadFile(path) // there may be none
		if err := writeFile(path, append(awsHostsLine.ReplaceAll(before, nil), hosts...), 0o644); err != nil {
			return err
		}
	}
	return nil
}

func writeFile(path string, content []byte, mode os.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, content, mode)
}

func openForAppend(path string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	return os.OpenFile(path, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o644)
}

func appendFile(path string, content []byte) error {
	f, err := openForAppend(path)
	if err != nil {
		return err
	}
	_, err = f.Write(content)
	return errors.Join(err, f.Close())
}
