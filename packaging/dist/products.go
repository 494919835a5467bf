package main

import (
	_ "embed"

	"example.com/cfn-bootstrap/internal/cli"
	"example.com/cfn-bootstrap/internal/cli/bridge"
	"example.com/cfn-bootstrap/packaging"
)

//go:embed cfn-resource-bridge.service
var bridgeUnit []byte

// product is what one package installs, in either format.
type product struct {
	name, description string
	files             []packaging.File
	// The scripts that run before and after an install or upgrade, and before a removal.
	beforeInstall, afterInstall, beforeRemoval string
	// debReplaces and rpmReplaces are the packages that ours replaces, because they have commands of the same names.
	debReplaces, rpmReplaces string
	// lintian lists the overrides, each under its reason.
	lintian string
}

const commonOverrides = `# The program is static on purpose: it must run on any image, whatever its libraries.
statically-linked-binary
# The project has no public address yet, so its contact is under a reserved domain.
bogus-mail-host
bogus-mail-host-in-debian-changelog
`

func helpersProduct(binary []byte) product {
	const unit, kept = "/usr/lib/systemd/system/cfn-hup.service", "/run/cfn-hup.service.kept"
	return product{
		name: "cfn-bootstrap",
		description: "CloudFormation's instance helpers as one static program\n" +
			"cfn-init, cfn-signal, cfn-hup and cfn-get-metadata, as a drop-in\n" +
			"replacement for the Python helpers in aws-cfn-bootstrap.",
		files: packaging.Files("/usr", binary, cli.Manuals()),
		// Templates write their own unit over ours, and an upgrade must not undo that. On a first install, an existing
		// unit is saved under another name.
		beforeInstall: "copy=" + kept + "\n" +
			"if [ ! -x /usr/bin/cfn-bootstrap ]; then\n" +
			"copy=" + unit + ".before-cfn-bootstrap\n" + packaging.NoteReplaced + "\nfi\n" +
			"[ ! -f " + unit + " ] || grep -q '^# Installed with cfn-bootstrap' " + unit + " || " +
			"cp -p " + unit + ` "$copy"`,
		afterInstall: "[ ! -f " + kept + " ] || { cat " + kept + " >" + unit + " && rm " + kept + "; }\n" +
			"cfn-bootstrap install --packaged --prefix /usr",
		beforeRemoval: "cfn-bootstrap uninstall --packaged --prefix /usr",
		debReplaces:   "heat-cfntools", rpmReplaces: "aws-cfn-bootstrap",
		lintian: commonOverrides + `# CDK and most templates call the helpers in /opt/aws/bin.
dir-or-file-in-opt
`,
	}
}

func bridgeProduct(binary []byte) product {
	const ifBooted = "[ ! -d /run/systemd/system ] || "
	return product{
		name: "cfn-resource-bridge",
		description: "CloudFormation custom resources served by plain scripts\n" +
			"A daemon that takes CloudFormation's requests from SQS, runs a script\n" +
			"for each, and always answers.",
		files: append(packaging.Manuals("/usr", bridge.Manual()),
			packaging.File{Path: "/usr/bin/cfn-resource-bridge", Mode: 0o755, Content: binary},
			dataFile("/usr/lib/systemd/system/cfn-resource-bridge.service", bridgeUnit)),
		// Neither waits for the service: a running script may take an hour, or may be what started this upgrade.
		afterInstall: ifBooted +
			"{ systemctl daemon-reload; systemctl try-restart --no-block cfn-resource-bridge.service || true; }",
		beforeRemoval: ifBooted + "systemctl stop --no-block cfn-resource-bridge.service || true\n" +
			"rm -f /etc/systemd/system/*.wants/cfn-resource-bridge.service",
		lintian: commonOverrides,
	}
}
