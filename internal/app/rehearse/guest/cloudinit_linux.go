package guest

import (
	"errors"
	"fmt"
	"os"

	"example.com/cfn-bootstrap/internal/fakeaws"
)

const (
	cloudInitSwitch = "/etc/cloud/cloud-init.disabled"
	cloudInitConfig = "/etc/cloud/cloud.cfg.d/zz-" + Program + ".cfg"
	cloudInitLog    = "/var/log/cloud-init.log"
	cloudInitResult = "/run/cloud-init/result.json"
	seedDir         = "/var/lib/cloud/seed/nocloud/"
	instanceDir     = "/var/lib/cloud/instance/"
)

// cloudInitSettings allow only the NoCloud datasource, so that cloud-init looks for no metadata service. The other
// settings turn off what needs a real machine, and what would use the network before UserData asks for anything.
const cloudInitSettings = `datasource_list: [NoCloud]
network: {config: disabled}
preserve_hostname: true
growpart: {mode: "off"}
resize_rootfs: false
locale: C.UTF-8
apt: {preserve_sources_list: true}
repo_upgrade: none
ssh_genkeytypes: [ed25519]
ssh_quiet_keygen: true
no_ssh_fingerprints: true
ssh: {emit_keys_to_console: false}
output: {all: "| tee -a ` + outputLog + `"}
`

// cloudInitUnits starts cloud-init even where its package hasn't enabled it. Each release has only some of these units.
const cloudInitUnits = `[Unit]
Wants=cloud-init-main.service cloud-init-local.service cloud-init.service cloud-init-network.service
Wants=cloud-config.service cloud-final.service
`

func usesCloudInit() bool { return exists(cloudInitConfig) }

// seedCloudInit adds to files what cloud-init needs to read the UserData from its NoCloud datasource. It also enables
// cloud-init, and removes the state of earlier boots.
func seedCloudInit(plan Plan, files map[string]string) error {
	files[cloudInitConfig] = cloudInitSettings
	files["/etc/cloud/ds-identify.cfg"] = "datasource: NoCloud\n"
	files["/etc/systemd/system/"+Program+".service.d/cloud-init.conf"] = cloudInitUnits
	files[seedDir+"meta-data"] = fmt.Sprintf("instance-id: %s\nregion: %s\navailability-zone: %[2]sa\n",
		fakeaws.InstanceID, plan.Region)
	files[seedDir+"user-data"] = string(plan.UserData)
	// An image may have been booted before, and the result is read from the log.
	earlier := errors.Join(os.RemoveAll(cloudInitLog), os.RemoveAll("/var/lib/cloud/instances"))
	return errors.Join(earlier, os.RemoveAll(cloudInitSwitch))
}
