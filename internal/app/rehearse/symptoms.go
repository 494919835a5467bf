//go:build unix

package rehearse

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"example.com/cfn-bootstrap/internal/app/rehearse/event"
)

// These match what package managers, shells and common tools print when something is missing. A capturing group holds
// the name of the missing thing.
var (
	noPackage = regexp.MustCompile(`No match for argument: (\S+)|No package (\S+) available|nothing provides (\S+)|` +
		`Module or Group '(.+)' is not available|'(\S+)' not found in package names|` +
		`Unable to locate package (\S+)|Package '(\S+)' has no installation candidate|` +
		`Version '\S+' for '(\S+)' was not found|` +
		`No matching distribution found for (\S+)|Could not find a valid gem '(\S+)'`)
	noProgram = regexp.MustCompile(`(\S+): (?:command )?not found$|line \d+: (/\S*bin/\S+): No such file|` +
		`exec: "(\S+)": executable file not found|this host has no (\w+)|No module named '?([\w.]+)`)
	noUnit = regexp.MustCompile(`(\S+): unrecognized service|there is no init script (\S+)|` +
		`(\S+)\.service (?:not found|could not be found|does not exist|not loaded)`)
	noAccount = regexp.MustCompile(`(?i)\b` + usualAccounts + `\b.*(?:not exist|no such|not found|unknown)|` +
		`(?:invalid|unknown|no such|no) (?:user|group|owner).*\b` + usualAccounts + `\b`)
	noSystemFile = regexp.MustCompile(
		`(?i)(/(?:etc/[\w.-]+|opt/aws|usr|var/www)/[^\s'":’]*).*(?:no such file|nonexistent)`)
	noMachine = regexp.MustCompile(`Operation not permitted|Read-only file system|` +
		`^(?:modprobe|swapon|sysctl|setenforce|mount):|` +
		`/dev/(?:xvd|sd|nvme)\w+.*(?i:no such|does not exist|not a block device)`)
	// A name in the image's /etc/hosts fails without a lookup.
	noServer = regexp.MustCompile(
		`(?:cannot download https?://|Failed to connect to )([\w.-]+\.[a-z]+)(?:/.*dial tcp| port)`)
	systemPath = regexp.MustCompile(`^/(?:usr|s?bin|etc|snap|opt/aws)/`)
	unresolved = regexp.MustCompile(`\{\{resolve:[^}]*\}\}`)
	noShebang  = regexp.MustCompile(`(?i)exec format error`)
	// The shell says this of a program for another processor.
	noProcessor = regexp.MustCompile(`cannot execute binary file: Exec format error`)
	hasHelpers  = regexp.MustCompile(`(?:/opt/aws|cfn-(?:init|signal|hup|get-metadata)).*File exists`)
	// The real AWS refuses the stand-in's credentials, and has none of its made-up buckets.
	refusedByAWS = regexp.MustCompile(
		`AuthFailure|InvalidClientTokenId|InvalidAccessKeyId|UnrecognizedClient|NoSuchBucket`)
)

// What AMIs tend to have, and containers tend to lack.
const (
	usualPrograms = "aws amazon-linux-extras yum dnf rpm apt apt-get zypper snap pip pip3 python python3 " +
		"easy_install chkconfig service sudo curl wget tar unzip git jq crontab ec2-metadata docker ip which"
	usualUnits     = "amazon-ssm-agent sshd ssh chronyd crond cron rsyslog docker ecs kubelet auditd"
	usualAccounts  = "(ec2-user|ubuntu|ssm-user|centos|wheel)"
	helpersPackage = "aws-cfn-bootstrap"
)

func nameIn(pattern *regexp.Regexp, line string) string {
	if match := pattern.FindStringSubmatch(line); match != nil {
		return strings.Join(match[1:], "")
	}
	return ""
}

func isUsual(name, list string) bool { return slices.Contains(strings.Fields(list), path.Base(name)) }

// isTrace reports whether a line is one that set -x prints, which says what is run and not how it went.
func isTrace(line string) bool { return strings.HasPrefix(line, "+") }

// inLine returns the lacks that a line of output reveals. If the host has the AMI's distribution, most missing things
// don't count, since the AMI may well lack them too.
func (f *lackFinder) inLine(line string) []Lack {
	pkg, program, unit := nameIn(noPackage, line), nameIn(noProgram, line), nameIn(noUnit, line)
	switch {
	case isTrace(line):
	case f.offline && noServer.MatchString(line):
		return f.inEvent(event.Event{Unreached: nameIn(noServer, line)})
	case pkg != "" && (f.foreign || pkg == helpersPackage): // the host has the helpers without their package
		return []Lack{{"the package " + pkg, f.otherImage(), pkg != helpersPackage}}
	case pkg != "" && f.offline:
		return []Lack{{"the package " + pkg, "leave out --offline, or add it to the image", true}}
	case strings.Contains(program, "/") && !systemPath.MatchString(program): // the template should provide it
	case program != "" && (f.foreign || isUsual(program, usualPrograms)):
		return []Lack{{"the program " + program, f.otherImage(), isUsual(program, usualPrograms)}}
	case unit != "" && (f.foreign || isUsual(unit, usualUnits)):
		return []Lack{{What: "the service " + unit, Remedy: f.otherImage()}}
	case noAccount.MatchString(line):
		return []Lack{{What: "the account " + nameIn(noAccount, line), Remedy: f.otherImage()}}
	case f.foreign && noSystemFile.MatchString(line):
		return []Lack{{What: nameIn(noSystemFile, line), Remedy: f.otherImage()}}
	case noProcessor.MatchString(line):
		return []Lack{{What: "the processor that a program is for", Remedy: "rehearse on the instance's architecture"}}
	case f.foreign && noShebang.MatchString(line):
		return []Lack{{What: "a cloud-init that runs a part without #!", Remedy: f.otherImage()}}
	case unresolved.MatchString(line):
		return []Lack{{What: "the value of " + unresolved.FindString(line), Remedy: "pass it in through a parameter"}}
	case noMachine.MatchString(line):
		return []Lack{{What: "a kernel or a disk of its own (" + line + ")", Remedy: noRemedy}}
	case hasHelpers.MatchString(line):
		return []Lack{{What: "room for other helpers (ours are preinstalled)", Remedy: "write ln -sf and mkdir -p"}}
	case !f.offline && refusedByAWS.MatchString(line):
		return []Lack{{What: "an account at the real AWS", Remedy: "give --s3 for a bucket; for all else, " + noRemedy}}
	}
	return nil
}
