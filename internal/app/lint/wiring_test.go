package lint_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// server has nothing wrong with it.
const server = `Parameters:
  Kind: {Type: String, Default: plain}
  Password: {Type: String, NoEcho: true}
Mappings: {Images: {us-east-1: {id: ami-1}}}
Conditions: {Gov: !Equals [!Ref "AWS::Region", us-gov-west-1]}
Resources:
  Role: {Type: AWS::IAM::Role}
  Other: {Type: AWS::IAM::Role}
  Profile: {Type: AWS::IAM::InstanceProfile, Properties: {Roles: [!Ref Role]}}
  Web:
    Type: AWS::EC2::Instance
    CreationPolicy: {ResourceSignal: {}}
    Metadata:
      AWS::CloudFormation::Authentication: {s3: {type: S3, roleName: !Ref Role, buckets: [private]}}
      AWS::CloudFormation::Init:
        config:
          files:
            /etc/a: {content: x}
          commands:
            a: {command: date}
    Properties:
      ImageId: ami-1
      IamInstanceProfile: !Ref Profile
      UserData:
        Fn::Base64: !Sub |
          #!/bin/bash
          cfn-init -s ${AWS::StackName} -r Web
          cfn-signal -e $? --stack ${AWS::StackName} --resource Web
`

const (
	newLine    = "\n          "
	initLine   = "cfn-init -s ${AWS::StackName} -r Web"
	toWeb      = "--stack ${AWS::StackName} --resource Web"
	signalLine = "cfn-signal -e $? " + toWeb
	ownWait    = "CreationPolicy: {ResourceSignal: {}}"
	ownProfile = "IamInstanceProfile: !Ref Profile"
	reference  = `content: "{{instance:ssm:a}}"`
	download   = "source: https://private.s3.amazonaws.com/a"
)

func stock(name string) string { return `"{{resolve:ssm:/aws/service/` + name + `}}"` }

func TestStockImages(t *testing.T) {
	const id = "ImageId: ami-1"
	amazon := "ImageId: " + stock("ami-amazon-linux-latest/al2023-ami-kernel-default-x86_64")
	ubuntu := "ImageId: " + stock("canonical/ubuntu/server/24.04/stable/current/amd64/hvm/ebs-gp3/ami-id")
	ours := func(image, before, flag string) []string {
		return []string{id, image, initLine, before + newLine + initLine + flag}
	}
	const flag, marked = " --timeout 1m", " ►--timeout 1m"
	expectEdits(t, server, map[string]map[string][]string{
		"": {
			"AWS's flags":      {id, amazon},
			"our rpm":          ours(amazon, "dnf -y install https://example.test/cfn-bootstrap-1-1.x86_64.rpm", flag),
			"a file's name":    ours(amazon, "dnf -y install $RPM", flag),
			"a download":       ours(amazon, "curl -O https://example.test/setup; sh setup", flag),
			"an archive":       ours(ubuntu, "curl https://example.test/tools.tgz | tar -C / -xz", flag),
			"pip":              ours(ubuntu, "pip3 install https://example.test/aws-cfn-bootstrap-py3.tar.gz", ""),
			"an unknown image": {initLine, initLine + flag},
			"a trap that comes first": {
				id, ubuntu, signalLine, "", initLine,
				"trap '" + signalLine + "' EXIT; pip3 install aws-cfn-bootstrap; " + initLine,
			},
		},
		"warning missing-helpers": {
			"in a command": {id, amazon, "command: date", "command: cfn-hup ►--status"},
		},
		"error missing-helpers": {
			"our flag":      ours(amazon, "", marked),
			"AWS's package": ours(amazon, "yum install -y aws-cfn-bootstrap", marked),
			"another rpm":   ours(amazon, "rpm -i https://s3.${AWS::Region}.example.test/agent.rpm", marked),
			"a comment":     ours(amazon, "# needs cfn-bootstrap", marked),
			"too late":      {id, amazon, initLine, initLine + marked, toWeb, toWeb + "; rpm -U cfn-bootstrap.rpm"},
			"from pip":      ours(ubuntu, "pip3 install aws-cfn-bootstrap", marked),
			"a secret":      {id, amazon, "content: x", `content: "►{{instance:ssm:a}}"`},
			"Ubuntu":        {id, ubuntu, "cfn-init", "►cfn-init"},
			"ECS": {
				"ami-1\n", stock("ecs/optimized-ami/amazon-linux-2/recommended") + "\n", "cfn-init", "►cfn-init",
			},
		},
	})
}

func TestRolesAndOwners(t *testing.T) {
	const owned, late = "content: x, owner: app", "content: x, owner: ►app"
	expectEdits(t, server, map[string]map[string][]string{
		"": {
			"a download":      {"content: x", download},
			"an unused entry": {ownProfile, ""},
			"a secret":        {"content: x", reference},
			"another stack's template": {
				"content: x", reference, ownProfile, "LaunchTemplate: {LaunchTemplateId: lt-1}",
			},
			"a profile with the role's name": {
				"content: x", download, "roleName: !Ref Role", "roleName: !Ref Profile",
				"{Roles:", "{InstanceProfileName: !Ref Role, Roles:",
			},
			"an owner from the image": {"content: x", owned},
			"an owner from UserData": {
				"content: x", owned, "command: date", "command: id app || useradd app",
				initLine, "useradd app; " + initLine,
			},
			"an owner from a package": {
				"content: x", owned, "command: date", "command: id app || useradd app",
				"files:", "packages: {yum: {app: []}}\n          files:",
			},
			"only the user's group": {"content: x", owned, "command: date", "command: useradd -g app bob"},
		},
		"error missing-role": {
			"a download": {"content: x", download, ownProfile, "", "roleName: ", "roleName: ►"},
			"a secret":   {"content: x", `content: "►{{instance:ssm:a}}"`, ownProfile, ""},
		},
		"warning missing-role": {
			"the CLI": {ownProfile, "", initLine, "►aws s3 cp s3://private/a /a" + newLine + initLine},
		},
		"error wrong-role": {
			"a profile":    {"content: x", download, "roleName: !Ref Role", "roleName: ►!Ref Profile"},
			"an ARN":       {"content: x", download, "roleName: !Ref Role", "roleName: ►!GetAtt Role.Arn"},
			"another role": {"content: x", download, "roleName: !Ref Role", "roleName: ►!Ref Other"},
		},
		"error late-owner":   {"useradd": {"content: x", late, "command: date", "command: useradd -r app"}},
		"warning late-owner": {"if needed": {"content: x", late, "command: date", "command: id app || useradd app"}},
	})
}

func TestLinesAndBranches(t *testing.T) {
	const wrongSet = initLine + " -r Nowhere"
	before := func(lines string) []string { return []string{initLine, lines + newLine + initLine} }
	doubling := "f0() { date; }"
	for i := range 30 {
		doubling += fmt.Sprintf("; f%d() { f%d a || f%[2]d b; }", i+1, i)
	}
	expectEdits(t, server, map[string]map[string][]string{
		"": {
			"a case that isn't taken": before("case ${Kind} in gpu*|arm) " + wrongSet + ";; esac"),
			"an if that isn't taken":  before(`if [ "${Kind}" = gpu ]; then ` + wrongSet + "; fi"),
			"an else that isn't":      before(`[[ ${Kind} == plain ]] || ` + wrongSet),
			"a local variable": {
				initLine, "to=Web; f() { local to=Nowhere; }; f" + newLine + "cfn-init -s ${AWS::StackName} -r $to",
			},
			"recursion":        before("f() { date || f; }; f"),
			"a marker for sed": before("sed -i 's/{Kind}/${Kind}/' /etc/a"),
			"a region in a condition": {
				"content: x", "content: !If [Gov, a, b]", "ami-1\n", "!FindInMap [Images, !Ref 'AWS::Region', id]\n",
			},
			"just within the limit": before("#" + strings.Repeat("x", 16000)),
		},
		"warning unknown-resource": {
			"an unknown test": before("if [ -e /a ]; then " + initLine + " -r ►Nowhere --signal; fi"),
		},
		"error unknown-resource": {
			"after a step":         {initLine, "date && " + initLine + " -r ►Nowhere"},
			"a case that is taken": before("case ${Kind} in p*) " + initLine + " -r ►Nowhere --signal;; esac"),
			"an if that is taken":  before("if [ ${Kind} != gpu ]; then " + initLine + " -r ►Nowhere --signal; fi"),
		},
		"error userdata-size": {
			"a comment": {"!Sub |", "►!Sub |", "bash", "bash" + newLine + strings.Repeat("#", 17000)},
		},
		"warning unread-script": {"doubling": append(before(doubling+"; f30"), "#!", "►#!")},
		"error broken-line": {
			"no backslash":     {signalLine, "►cfn-signal -e $?" + newLine + "  " + toWeb},
			"a space after it": {signalLine, `►cfn-signal -e $? \ ` + newLine + "  " + toWeb},
			"the second line":  {initLine, `cfn-init \` + newLine + "►-s ${AWS::StackName}" + newLine + "-r Web"},
		},
		"warning broken-line": {"only the region": {initLine, "►" + initLine + newLine + "--region ${AWS::Region}"}},
		"error lost-dollar": {
			"the stack":  {"--stack ${AWS::StackName}", "--stack ►{AWS::StackName}"},
			"a resource": {"-r Web", "-r ►{Kind}"},
		},
		"warning lost-dollar": {
			"an argument": before("mkdir /srv/►{Kind}"),
			"the braces":  before("echo ►$AWS::Region"),
			"a file":      {"content: x", "content: 'region=►{AWS::Region}'"},
		},
		"warning unawaited-signal": {
			"no timeout is foretold": {ownWait, "", "bash", "bash -e", "--resource ", "--resource ►"},
		},
		"warning unknown-key": {
			"in cloud-config": {
				"#!/bin/bash", "#cloud-config" + newLine + "►write_file: []" + newLine + "runcmd:",
				initLine, "- " + initLine, signalLine, "- " + signalLine,
			},
		},
		"warning bad-userdata": {
			"no boundary": {
				"#!/bin/bash", "►Content-Type: multipart/mixed; boundary=B" +
					newLine + "MIME-Version: 1.0" + newLine + "--b",
				initLine, "", signalLine, "", ownWait, "", "AWS::CloudFormation::Init", "Other",
			},
		},
	})
}

func TestOneFindingForOneCause(t *testing.T) {
	source := edit(t, server, "content: x", "content: !Ref Password", "command: date", "command: !Sub 'a ${Password}'")
	all, err := findings(source)
	if err != nil || len(all) != 1 || !strings.HasSuffix(all[0].Message, "(2 places; also on line 20)") {
		t.Errorf("got %v, %v", all, err)
	}
}

func TestBrokenLineShowsNoValue(t *testing.T) {
	all, err := findings(edit(t, server, initLine, initLine+newLine+"--secret-key=hunter2"))
	got := fmt.Sprint(all)
	if err != nil || !strings.Contains(got, "--secret-key on") || strings.Contains(got, "hunter2") {
		t.Errorf("got %v, %v", all, err)
	}
}

func TestHandlesAndGates(t *testing.T) {
	const (
		handle = "  Handle: {Type: AWS::CloudFormation::WaitConditionHandle}\n"
		waiter = "  Gate: {Type: AWS::CloudFormation::WaitCondition, Properties: {Handle: !Ref Handle, Count: 1}}\n"
		url    = `"${Handle}"`
		gate   = "    Metadata:\n      cfn-bootstrap: {gate: !Ref Handle}"
	)
	source := edit(t, server, ownWait, "", toWeb, url, "  Web:", handle+waiter+"  Web:")
	gated := func(gate, flag string, more ...string) []string {
		pairs := []string{"cfn-signal -e $? " + url, "", "    Metadata:", gate, initLine, initLine + flag}
		return append(pairs, more...)
	}
	markedGate := strings.Replace(gate, "!Ref", "►!Ref", 1)
	expectEdits(t, source, map[string]map[string][]string{
		"": {
			"as it is": {},
			"in base64": {
				"!Sub |", "!Sub" + newLine + `- "#!/bin/sh\n` + initLine + `\ncfn-signal -e $? ${h}"` +
					newLine + "- h: {Fn::Base64: !Ref Handle}\n        Rest: |",
				"Rest: |", "#", "#!/bin/bash", "", newLine + initLine, "", "cfn-signal -e $? " + url, "",
			},
			"two ids": {"Count: 1", "Count: 2", url, url + "; cfn-signal --id second " + url},
			"an output": {
				"cfn-signal -e $? " + url, "", "Resources:", "Outputs: {URL: {Value: !Ref Handle}}\nResources:",
			},
			"a gate": gated(gate, " --gate"),
		},
		"error unquoted-handle":   {"an argument": {url, "►${Handle}"}},
		"warning unquoted-handle": {"a variable": {url, `"$to"`, initLine, "to=►${Handle}; " + initLine}},
		"error bad-flag": {
			"its id as the resource":  {url, "--stack ${AWS::StackName} --resource ►Handle"},
			"its URL as the resource": {url, `--stack ${AWS::StackName} --resource "►${Handle}"`},
		},
		"warning never-signalled":  {"no signal": {"cfn-signal -e $? " + url, "", "{Handle: ", "{Handle: ►"}},
		"warning unawaited-signal": {"no wait condition": {waiter, "", url, `"►${Handle}"`}},
		"error too-many-signals": {
			"one instance": {"Count: 1", "Count: ►2"},
			"one id twice": {"Count: 1", "Count: ►2", url, url + "; cfn-signal " + url},
		},
		"warning unused-gate": {"no flag": gated(markedGate, "")},
		"warning no-gate": {
			"no gate":           gated("    Metadata:", " ►--gate", handle, "", waiter, ""),
			"no wait condition": gated(markedGate, " --gate", waiter, ""),
			"a handle's id":     gated(strings.Replace(gate, "!Ref ", "►", 1), " --gate"),
			"a reused handle": gated(markedGate, " --gate", waiter,
				"  Fn::ForEach::Gates:\n  - N\n  - [a]\n  - "+strings.Replace(waiter, "  Gate", "Gate${N}", 1)),
		},
	})
}

func TestGroups(t *testing.T) {
	const (
		launch = "LaunchTemplate: {LaunchTemplateId: !Ref Launch}"
		hook   = `{LifecycleHookName: launch, LifecycleTransition: "autoscaling:EC2_INSTANCE_LAUNCHING"}`
		answer = " --lifecycle-hook launch"
		mixed  = "MixedInstancesPolicy: {LaunchTemplate: " +
			"{LaunchTemplateSpecification: {LaunchTemplateId: !Ref Launch}, " +
			"Overrides: [{LaunchTemplateSpecification: {LaunchTemplateId: !Ref Arm}}]}}"
		arm = "  Arm: {Type: AWS::EC2::LaunchTemplate, Properties: {LaunchTemplateData: {UserData: {Fn::Base64: !Sub " +
			`"#!/bin/sh\ndate"}}}}` + "\n  Launch:"
	)
	source := edit(t, fleet, launch, launch+", MinSize: 2, MaxSize: 4, LifecycleHookSpecificationList: ["+hook+"]",
		"--resource Group", "--resource Group"+answer, "ImageId:", "IamInstanceProfile: {Name: web}\n        ImageId:")
	expectEdits(t, source, map[string]map[string][]string{
		"": {
			"as it is":     {},
			"one for each": {"{Timeout", "{Count: 2, Timeout"},
			"a share is enough": {
				"{ResourceSignal: {",
				"{AutoScalingCreationPolicy: {MinSuccessfulInstancesPercent: 20}, ResourceSignal: {Count: 10, ",
			},
			"a hook for a queue": {answer, "", "Name: launch", "Name: launch, NotificationTargetARN: arn"},
			"a hook to delay": {
				answer, "", "Name: launch", "Name: launch, DefaultResult: CONTINUE, HeartbeatTimeout: 60",
			},
			"an override that signals": {
				launch, mixed, "  Launch:",
				strings.Replace(arm, "date", "cfn-signal --stack ${AWS::StackName} --resource Group", 1),
			},
		},
		"error unknown-hook":       {"misspelt": {answer, " --lifecycle-hook ►lanch"}},
		"warning unknown-hook":     {"no hook": {hook, "", answer, " --lifecycle-hook ►launch"}},
		"warning unanswered-hook":  {"no flag": {answer, "", "Name: launch", "Name: ►launch"}},
		"error too-many-signals":   {"past MaxSize": {"{Timeout", "{Count: ►5, Timeout"}},
		"warning too-many-signals": {"past the start": {"{Timeout", "{Count: ►3, Timeout"}},
		"warning never-signalled": {
			"an override": {launch, strings.Replace(mixed, "!Ref Arm", "►!Ref Arm", 1), "  Launch:", arm},
		},
		"error too-many-signals, warning unanswered-hook": {
			"weights": {
				"{Timeout", "{Count: ►3, Timeout", answer, "", "Name: launch", "Name: ►launch", launch,
				strings.Replace(mixed, "LaunchTemplateSpecification: {LaunchTemplateId: !Ref Arm}",
					"WeightedCapacity: 2", 1),
			},
		},
		"warning ignored-policy": {
			"a launch template": {"    Metadata:", "    CreationPolicy: {ResourceSignal: ►{}}\n    Metadata:"},
		},
	})
}

func TestWindowsSignals(t *testing.T) {
	windows := func(tag, status string, more ...string) []string {
		return append([]string{
			"#!/bin/bash", "<" + tag + ">", "$?", status, toWeb, toWeb + newLine + "</" + tag + ">",
			"/etc/a", "c:/a", "command: date", "command: date, waitAfterCompletion: 0",
		}, more...)
	}
	reboots := []string{"Completion: 0", "Completion: forever"}
	image := stock("ami-windows-latest/Windows_Server-2022")
	onStock := slices.Concat(reboots, []string{"ami-1\n", image + "\n", "cfn-signal", "►cfn-signal"})
	expectEdits(t, server, map[string]map[string][]string{
		"": {
			"cmd.exe":                      windows("script", "%ERRORLEVEL%"),
			"PowerShell":                   windows("powershell", "$LASTEXITCODE"),
			"a number from $?":             windows("powershell", "$([int]!$?)"),
			"a reboot on an unknown image": windows("script", "%ERRORLEVEL%", reboots...),
		},
		"warning wrong-status": {
			"bash's in cmd.exe":       windows("script", "►$?"),
			"PowerShell's in cmd.exe": windows("script", "►$LASTEXITCODE"),
			"cmd.exe's in PowerShell": windows("powershell", "►%errorlevel%"),
			"bash's in PowerShell":    windows("powershell", "►$?"),
		},
		"warning early-signal": {"a reboot on a stock image": windows("script", "%ERRORLEVEL%", onStock...)},
	})
}

func TestWhatKeepsABootFromRunning(t *testing.T) {
	const reboots = "command: reboot, waitAfterCompletion: forever"
	cloudConfig := func(first string) []string {
		return []string{
			"#!/bin/bash", "#cloud-config" + newLine + "runcmd:" + newLine + first,
			initLine, "- " + initLine, signalLine, "- " + signalLine,
		}
	}
	expectEdits(t, server, map[string]map[string][]string{
		"": {
			"one run through a reboot": {
				"command: date", reboots, initLine, initLine + " --resumable --signal", signalLine, "",
			},
			"a reboot for later": {"command: date", "command: shutdown -r +1"},
			"a reference that isn't taken": {
				"content: x", "content: !If [Never, !Ref Other, x]", "Other: {", "Other: {Condition: Never, ",
				"Conditions: {", "Conditions: {Never: !Equals [a, b], ",
			},
		},
		"error bad-dependency": {
			"itself":   {initLine, "echo ►${Web.PrivateIp}; " + initLine},
			"a circle": {"Other: {", "Other: {DependsOn: Web, ", "content: x", "content: ►!Ref Other"},
			"a false condition": {
				"content: x", "content: ►!Ref Other", "Other: {", "Other: {Condition: Never, ",
				"Conditions: {", "Conditions: {Never: !Equals [a, b], ",
			},
		},
		"error bad-function":     {"a shell's variable": {signalLine, signalLine + newLine + "echo ►${HOME}"}},
		"warning skipped-signal": {"a signal": {"command: date", reboots, "cfn-signal", "►cfn-signal"}},
		"warning cut-by-reboot": {
			"a second run": {
				"command: date", reboots, signalLine, "►" + initLine, "-r Web", "-r Web --resumable --signal",
			},
		},
		"error bad-userdata": {"a colon in runcmd": cloudConfig("- ►echo a: b")},
		"warning bad-userdata": {
			"no tags":        {"#!/bin/bash", "►cd", "cfn-init ", "cfn-init.exe ", "$?", "0"},
			"an open tag":    {"#!/bin/bash", "►<script>", "$?", "0", "/etc/a", "c:/a"},
			"no YAML at all": cloudConfig("- a: b►: c"),
		},
	})
}
