//go:build unix

package rehearse

import (
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"example.com/cfn-bootstrap/internal/app/rehearse/event"
	"example.com/cfn-bootstrap/internal/app/rehearse/stack"
	"example.com/cfn-bootstrap/internal/aws/s3"
	"example.com/cfn-bootstrap/internal/fakeaws"
)

// Lack is something that the boot has asked of the rehearsal's host in vain, and that an instance may have.
type Lack struct {
	What string `json:"what"`
	// Remedy says how to supply it.
	Remedy string `json:"remedy"`
	// skipsWork tells that part of the boot's work went undone, so that even a success proves nothing.
	skipsWork bool
}

// lackFinder tells what the host lacks from what the template gets wrong.
type lackFinder struct {
	stack   *stack.Stack
	offline bool
	// guessed tells that nobody has vouched for the host: neither the user, nor the name of the AMI.
	guessed bool
	host    event.Host
}

// isForeign reports whether the host is, or may well be, of another distribution than the instance.
func (f *lackFinder) isForeign() bool {
	if stock := f.stack.Instance.Image; stock.System != "" {
		return stock.System != f.host.System || stock.Version != "" && stock.Version != f.host.Version
	}
	manager := managerOf(f.stack)
	return f.guessed || manager != "" && manager != f.host.Manager
}

func (f *lackFinder) otherImage() string {
	if f.isForeign() {
		return "the host is " + f.host.Name + "; give an image of the AMI's distribution that has it, with --image"
	}
	return "add it to the image, if the AMI has it"
}

const noRemedy = "only a real instance can try that"

func (f *lackFinder) inEvent(e event.Event) []Lack {
	switch {
	case e.Host != nil:
		f.host = *e.Host
	case e.Unreached != "":
		return []Lack{{"the network, to reach " + e.Unreached, f.howToReach(e.Unreached), true}}
	case e.Missing != nil:
		return []Lack{missing(*e.Missing)}
	case e.Module != "":
		return []Lack{{What: "what cloud-init's " + e.Module + " needs", Remedy: noRemedy}}
	case e.Output != nil:
		return f.inLine(*e.Output)
	case e.Script != nil:
		return f.inFailure(e.Script)
	case e.Run != nil && e.Run.Failure != nil:
		return f.inFailure(e.Run.Failure)
	}
	return nil
}

func (f *lackFinder) howToReach(host string) string {
	if name := f.madeUpIn(host); name != "" {
		return fmt.Sprintf("that name is made up; give --parameter %s=VALUE", name)
	}
	if object, inS3 := s3.Parse(&url.URL{Scheme: "https", Host: host}); inS3 && object.Bucket != "" {
		return fmt.Sprintf("give --s3 %s=DIR, or leave out --offline", object.Bucket)
	}
	return "leave out --offline"
}

// madeUpIn returns the name of a made-up value that is in a text. A single word could be there by chance.
func (f *lackFinder) madeUpIn(text string) string {
	for _, name := range slices.Sorted(maps.Keys(f.stack.MadeUp)) {
		_, isResource := f.stack.Resources[name]
		if value := f.stack.MadeUp[name]; !isResource && (value == text || strings.Contains(value, "-") && strings.Contains(text, value)) {
			return name
		}
	}
	return ""
}

func missing(m fakeaws.Missing) Lack {
	bucket, _, _ := strings.Cut(strings.TrimPrefix(m.Object, "s3://"), "/")
	switch {
	case m.Object != "":
		return Lack{What: "the object " + m.Object, Remedy: "give --s3 " + bucket + "=DIR"}
	case m.Secret != "":
		return Lack{What: "the secret " + m.Secret, Remedy: "give --secret " + m.Secret + "=VALUE"}
	}
	return Lack{What: m.Feature + ", which the stand-in for AWS doesn't have", Remedy: noRemedy}
}

func (f *lackFinder) inFailure(failure *event.Failure) []Lack {
	var lacks []Lack
	for _, line := range append(strings.Split(failure.Error, "\n"), failure.Output...) {
		lacks = append(lacks, f.inLine(line)...)
		if name := f.madeUpIn(line); name != "" && !isTrace(line) {
			lacks = append(lacks, Lack{What: "the real value of " + name, Remedy: "give --parameter " + name + "=VALUE"})
		}
	}
	return lacks
}

func isTrace(line string) bool { return strings.HasPrefix(line, "+") }

// What the package managers, the shells and the usual tools print when something isn't there. Any group is its name.
var (
	noPackage = regexp.MustCompile(`No match for argument: (\S+)|No package (\S+) available|Unable to locate package (\S+)|` +
		`Package '(\S+)' has no installation candidate|'(\S+)' not found in package names|` +
		`No matching distribution found for (\S+)|Could not find a valid gem '(\S+)'|` +
		`Module or Group '(.+)' is not available|Version '\S+' for '(\S+)' was not found|nothing provides (\S+)`)
	noProgram = regexp.MustCompile(`(\S+): (?:command )?not found$|line \d+: (/\S*bin/\S+): No such file|` +
		`exec: "(\S+)": executable file not found|this host has no (\w+)|No module named '?([\w.]+)`)
	noUnit = regexp.MustCompile(`[Uu]nit (?:file )?(\S+?)(?:\.service)? (?:not found|could not be found|does not exist|not loaded)|` +
		`(\S+): unrecognized service|(\S+)\.service does not exist|there is no init script (\S+)`)
	noAccount = regexp.MustCompile(`(?i)^.*\b(ec2-user|ubuntu|ssm-user|centos)\b.*(?:exist|no such|not found|unknown)|` +
		`(?:invalid|unknown|no such|no) (?:user|group|owner).*\b(ec2-user|ubuntu|ssm-user|centos|wheel)\b`)
	noSystemFile = regexp.MustCompile(`(?i)(/(?:etc/[\w.-]+|opt/aws|usr|var/www)/[^\s'":’]*).*(?:no such file|nonexistent)`)
	noMachine    = regexp.MustCompile(`Operation not permitted|Read-only file system|^(?:modprobe|swapon|sysctl|setenforce|mount):|` +
		`/dev/(?:xvd|sd|nvme)\w+.*(?i:no such|does not exist|not a block device)`)
	// A name in the image's /etc/hosts fails without a lookup.
	noServer   = regexp.MustCompile(`(?:cannot download https?://|Failed to connect to )([\w-]+(?:\.[\w-]+)*\.[a-z]+)(?:/.*dial tcp| port)`)
	hasHelpers = regexp.MustCompile(`(?:/opt/aws|cfn-(?:init|signal|hup|get-metadata)).*File exists`)
	noShebang  = regexp.MustCompile(`Exec format error|exec format error`)
	// The real AWS refuses the stand-in's credentials, and has none of its made-up buckets.
	noAccountAtAWS = regexp.MustCompile(`AuthFailure|InvalidClientTokenId|InvalidAccessKeyId|UnrecognizedClient|NoSuchBucket`)
)

// The programs and the units that AMIs tend to have, and that containers tend to lack.
const (
	usualPrograms = "aws amazon-linux-extras yum dnf rpm apt apt-get zypper snap pip pip3 python python3 easy_install " +
		"chkconfig service sudo curl wget tar unzip git jq crontab ec2-metadata ec2metadata docker ip which"
	usualUnits = "amazon-ssm-agent sshd ssh chronyd crond cron rsyslog docker ecs kubelet auditd"
)

func nameIn(pattern *regexp.Regexp, line string) string {
	if match := pattern.FindStringSubmatch(line); match != nil {
		return strings.Join(match[1:], "")
	}
	return ""
}

// inLine returns what a line of output shows to be lacking. What a host of the AMI's own kind lacks, the AMI lacks too.
func (f *lackFinder) inLine(line string) []Lack {
	isAmong := func(name, list string) bool {
		return slices.Contains(strings.Fields(list), name[strings.LastIndex(name, "/")+1:])
	}
	pkg, program, unit := nameIn(noPackage, line), nameIn(noProgram, line), nameIn(noUnit, line)
	account, file := nameIn(noAccount, line), nameIn(noSystemFile, line)
	foreign := f.isForeign()
	switch {
	case isTrace(line):
	case f.offline && noServer.MatchString(line):
		return f.inEvent(event.Event{Unreached: nameIn(noServer, line)})
	case hasHelpers.MatchString(line):
		return []Lack{{What: "room for other helpers, as it comes with ours", Remedy: "write ln -sf and mkdir -p"}}
	case pkg == helpersPackage: // the host has the helpers without it
		return []Lack{{What: "the package " + pkg, Remedy: f.otherImage()}}
	case pkg != "" && foreign:
		return []Lack{{"the package " + pkg, f.otherImage(), true}}
	case pkg != "" && f.offline:
		return []Lack{{"the package " + pkg, "leave out --offline, or add it to the image", true}}
	case program != "" && (foreign || isAmong(program, usualPrograms)):
		return []Lack{{"the program " + program, f.otherImage(), isAmong(program, usualPrograms)}}
	case unit != "" && (foreign || isAmong(unit, usualUnits)):
		return []Lack{{What: "the service " + unit, Remedy: f.otherImage()}}
	case account != "":
		return []Lack{{What: "the account " + account, Remedy: f.otherImage()}}
	case file != "" && foreign:
		return []Lack{{What: file, Remedy: f.otherImage()}}
	case noShebang.MatchString(line) && foreign:
		return []Lack{{What: "a cloud-init that runs a part without #!", Remedy: f.otherImage()}}
	case noMachine.MatchString(line):
		return []Lack{{What: fmt.Sprintf("a kernel or a disk of its own (%s)", line), Remedy: noRemedy}}
	case noAccountAtAWS.MatchString(line) && !f.offline:
		return []Lack{{What: "an account at the real AWS", Remedy: "give --s3 for a bucket; for all else, " + noRemedy}}
	}
	return nil
}

const helpersPackage = "aws-cfn-bootstrap"
