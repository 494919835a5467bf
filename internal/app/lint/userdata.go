package lint

import (
	"slices"
	"strings"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/internal/format/shell"
	"example.com/cfn-bootstrap/internal/format/template"
	"example.com/cfn-bootstrap/internal/format/userdata"
)

// maxUserData is EC2's limit, in bytes before base64.
const maxUserData = 16 << 10

// checkUserData checks the encoding, size and format of UserData, and returns its shell scripts. It records the
// possible effects of the other parts in boot.
func (l *linter) checkUserData(data template.UserData, boot *effects) []*script {
	if data.Text == nil {
		return nil
	}
	whole := l.textOf(data.Text)
	if data.Unencoded {
		l.report(initconfig.Error, "no-base64", data.Text.Pos, "EC2 refuses UserData that isn't in Fn::Base64")
	}
	// Unknown values can only add to the size.
	size := len(template.ReplaceUnknown(whole.value, func(string) string { return "" }))
	if size > maxUserData {
		l.report(initconfig.Error, "userdata-size", data.Text.Pos,
			"UserData has at least %d bytes, and EC2 refuses more than %d; move some of it to an Init block",
			size, maxUserData)
	}
	if l.target == initconfig.Windows {
		return []*script{{text: whole, from: "UserData", target: l.target}}
	}
	var scripts []*script
	for _, part := range userdata.Split(whole.value) {
		t := fixedText(part.Text, data.Text.Pos)
		if part.Offset >= 0 {
			t = whole.excerpt(part.Offset, part.Text)
		}
		start := strings.TrimSpace(part.Text)
		switch {
		case start == "":
		case part.Kind == userdata.Other, startsWithUnknown(start):
			boot.hidden = true
		case part.Kind == userdata.CloudConfig:
			scripts = append(scripts, l.checkCloudConfig(t, boot)...)
		case part.Kind == userdata.Ignored && isMIME(start):
			l.report(unrunSeverity(start), "bad-userdata", t.place(0),
				"cloud-init finds no part in this MIME, and runs nothing; the headers must "+
					"come first, and each part must follow a line with -- and the boundary")
			boot.noteText(start)
		case part.Kind == userdata.Ignored && !looksLikeScript(start), !shell.IsScript(start):
			boot.noteText(start)
		default:
			if part.Kind != userdata.Boothook {
				l.checkShebang(t, part.Kind)
			}
			scripts = append(scripts, &script{text: t, from: "UserData", vital: true})
		}
	}
	l.checkReplacedCommands(whole.value, scripts)
	return scripts
}

// startsWithUnknown reports whether a text starts with something that only CloudFormation knows.
func startsWithUnknown(text string) bool {
	marked := template.ReplaceUnknown(text, func(string) string { return "{{resolve:" })
	return strings.HasPrefix(marked, "{{resolve:")
}

// looksLikeScript reports whether text looks like shell commands, and not like the settings that some images take as
// UserData, such as Bottlerocket's TOML.
func looksLikeScript(text string) bool {
	if startsWithAny(text, "{<") {
		return false
	}
	const usual = inert + " sudo yum dnf apt apt-get systemctl service curl wget aws docker pip pip3 source"
	return slices.ContainsFunc(strings.Split(text, "\n"), func(line string) bool {
		first, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		return isAmong(first, usual) && !strings.HasPrefix(rest, "=") ||
			containsAny(first, "bin/", "cfn-init", "cfn-signal") && !strings.ContainsAny(first, `="`)
	})
}

func (l *linter) checkShebang(t text, kind userdata.Kind) {
	if strings.HasPrefix(t.value, "#!") {
		return
	}
	if strings.HasPrefix(strings.TrimSpace(t.value), "#!") {
		l.report(initconfig.Warning, "no-shebang", t.place(0),
			"UserData has white space before its #!, so cloud-init may fail to run it")
		return
	}
	if kind == userdata.Script {
		l.report(initconfig.Warning, "no-shebang", t.place(0),
			"this part doesn't start with a line such as #!/bin/bash, so only some builds of cloud-init will run it")
		return
	}
	l.report(unrunSeverity(t.value), "no-shebang", t.place(0),
		"UserData doesn't start with a line such as #!/bin/bash, so cloud-init won't run it")
}

// unrunSeverity returns the severity of a finding that cloud-init won't run text: an error if text mentions cfn-init or
// cfn-signal.
func unrunSeverity(text string) initconfig.Severity {
	if mentions(text, "cfn-init", "cfn-signal") {
		return initconfig.Error
	}
	return initconfig.Warning
}

func isMIME(text string) bool {
	first, _, _ := strings.Cut(strings.ToLower(text), ":")
	return first == "content-type" || first == "mime-version"
}
