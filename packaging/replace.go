package packaging

// Amazon Linux's rpm of AWS's helpers has these two paths, and templates use them.
const (
	RedHatInitScriptPath = "/etc/rc.d/init.d/cfn-hup"
	APIToolsPath         = "/opt/aws/apitools/cfn-init"
)

// These patterns, relative to the root, match the links that start cfn-hup at boot.
const (
	StartLinks  = "etc/rc[2-5].d/S??cfn-hup"
	WantedLinks = "etc/systemd/system/*.wants/cfn-hup.service"
)

// NotesPath is the file that [NoteReplaced] writes, and `cfn-bootstrap install --packaged` reads.
const NotesPath = "/run/cfn-bootstrap.replaced"

// NoteReplaced is a shell script that the deb and the rpm run before they are first unpacked. It records how cfn-hup
// is set up, because removing AWS's package undoes some of that setup before the installer can look.
const NoteReplaced = `mkdir -p /run
{
	[ ! -e ` + RedHatInitScriptPath + ` ] || echo script
	for link in /` + WantedLinks + ` /` + StartLinks + `; do
		[ ! -L "$link" ] || echo enabled
	done
	[ ! -d /run/systemd/system ] || ! systemctl --quiet is-active cfn-hup.service || echo active
} >` + NotesPath
