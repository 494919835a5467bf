package lint_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/internal/app/lint"
	"example.com/cfn-bootstrap/internal/cli"
	"example.com/cfn-bootstrap/internal/format/template"
)

// fleet has nothing wrong with it.
const fleet = `Parameters:
  Image: {Type: "AWS::SSM::Parameter::Value<AWS::EC2::Image::Id>", Default: /aws/service/ami-amazon-linux-latest/al2023}
  Stage: {Type: String, Default: dev}
  Parent: {Type: String}
Conditions:
  Prod: !Equals [!Ref Stage, prod]
Resources:
  Group:
    Type: AWS::AutoScaling::AutoScalingGroup
    CreationPolicy: {ResourceSignal: {Timeout: PT20M}}
    UpdatePolicy: {AutoScalingRollingUpdate: {WaitOnResourceSignals: true, PauseTime: PT10M}}
    Properties: {LaunchTemplate: {LaunchTemplateId: !Ref Launch}}
  Launch:
    Type: AWS::EC2::LaunchTemplate
    Metadata:
      AWS::CloudFormation::Init:
        configSets: {default: [app, hup], other: [spare]}
        spare: {}
        app:
          packages: {yum: {nginx: []}}
          files:
            /opt/app/run: {content: x, mode: "000755"}
            /usr/bin/app: {content: /opt/app/run, mode: "120755"}
          commands:
            a: {command: date}
          services:
            systemd: {nginx: {files: [/opt/app/run], packages: {yum: [nginx]}}}
        hup:
          files:
            /etc/cfn/cfn-hup.conf:
              content: !Sub |
                [main]
                stack=${AWS::StackId}
            /etc/cfn/hooks.d/a.conf:
              content: !Sub |
                [a]
                triggers=post.update
                path=Resources.Launch.Metadata
                action=cfn-init -s ${AWS::StackId} -r Launch
          services: {sysvinit: {cfn-hup: {ensureRunning: true}}}
    Properties:
      LaunchTemplateData:
        ImageId: !Ref Image
        UserData:
          Fn::Base64: !Sub |
            #!/bin/bash
            cp /mnt/cfn-bootstrap /usr/bin
            cfn-init -s ${AWS::StackName} -r Launch
            cfn-signal -e $? --stack ${AWS::StackName} --resource Group
`

// edit applies pairs of old and new text to a template. Each pair replaces only the first match.
func edit(t *testing.T, source string, pairs ...string) string {
	t.Helper()
	for ; len(pairs) > 0; pairs = pairs[2:] {
		if !strings.Contains(source, pairs[0]) {
			t.Fatalf("the template has no %q", pairs[0])
		}
		source = strings.Replace(source, pairs[0], pairs[1], 1)
	}
	return source
}

func TestWiring(t *testing.T) {
	const (
		next     = "\n            "
		boot     = "cfn-init -s ${AWS::StackName} -r Launch"
		initKey  = "AWS::CloudFormation::Init"
		hupConf  = "/etc/cfn/cfn-hup.conf"
		service  = "services: {sysvinit: {cfn-hup: {ensureRunning: true}}}"
		creation = "CreationPolicy: {ResourceSignal: {Timeout: PT20M}}"
		rolling  = "UpdatePolicy: {AutoScalingRollingUpdate: {WaitOnResourceSignals: true, PauseTime: PT10M}}"
		apt      = "packages: {►apt: {git: []}, yum"
		ubuntu   = `"{{resolve:ssm:/aws/service/canonical/ubuntu/server/24.04/ami-id}}"`

		secretFile = `spare: {files: {/key: {content: "{{instance:ssm:key}}"}}}`
	)
	userData := regexp.MustCompile(`(?s)UserData:.*`).FindString(fleet)
	body := regexp.MustCompile(`(?s)!Sub.*`).FindString(userData)
	expectEdits(t, fleet, map[string]map[string][]string{
		"": {
			"as it is": {},
			"a secret of another config, with a command": {
				"spare: {}", secretFile, "files: [/opt/app/run]", "commands: [a], files: [/key]",
			},
			"an escaped variable": {boot, "echo ${!Stage} ${!AWS::Region}" + next + boot},
			"the shell's own":     {"command: date", "command: 'Stage=a; echo ${Stage} ${HOME}'"},
			"the environment's":   {"command: date", "command: 'echo ${Stage}', env: {Stage: a}"},
			"an unknown name":     {"command: date", "command: !Sub 'for ${Parent} in a; do :; done'"},
			"arguments":           {"command: date", `command: [echo, "it's (", "if"]`},
			"encoded":             {userData, "UserData: IyEvYmluL3NoCmNmbi1pbml0ICRBOyBjZm4tc2lnbmFsICRC"},
			"not EC2's": {
				"  Launch:", "  Small: {Type: AWS::Lightsail::Instance, Properties: {UserData: echo hi}}\n  Launch:",
			},
			"Bottlerocket": {
				"  Launch:", "  Node: {Properties: {UserData: !Base64 \"[settings]\\ndate = 1\"}}\n  Launch:",
			},
			"--watch": {service, "", boot, boot + " --watch=5m"},
			"--from-tags": {
				boot, "cfn-init --from-tags -r Launch", "--stack ${AWS::StackName} --resource Group", "--from-tags",
			},
			"from a parameter": {userData, "UserData: !Ref Parent"},
			"base64 within": {
				body, "!Sub" + next + `- "#!/bin/sh\necho ${a} | base64 -d >/f\ncfn-init $A; cfn-signal $B"` +
					next + `- a: !Base64 "it's ("`,
			},
			"a parent's signal": {
				creation, "", rolling, "", "--stack ${AWS::StackName} --resource Group",
				"--stack ${Parent} --resource Group",
			},
			"only updates wait":  {creation, ""},
			"hup from UserData":  {service, "", boot, "/opt/aws/bin/cfn-hup" + next + boot},
			"hup from a command": {service, "", "command: date", "command: systemctl enable --now cfn-hup.service"},
			"hup's init script":  {service, "", "command: date", "command: /etc/init.d/cfn-hup start"},
			"hup from cron":      {service, "", "content: x", "content: '* * * * * root cfn-hup --no-daemon'"},
			"hup in production":  {"ensureRunning: true", "ensureRunning: !If [Prod, true, false]"},
			"hup by a trigger":   {"ensureRunning: true", "files: [" + hupConf + "]"},
			"run by a document": {
				boot, "true", "  Launch:", "  Doc: {Properties: {Content: [cfn-init -r Launch]}}\n  Launch:",
			},
			"run by a child": {
				boot, "true", "  Launch:",
				"  Child: {Type: AWS::CloudFormation::Stack, " +
					"Properties: {Parameters: {P: !Ref AWS::StackId}}}\n  Launch:",
			},
			"run by the image": {
				boot, "true", "ImageId:", "MetadataOptions: {InstanceMetadataTags: enabled}\n        ImageId:",
			},
			"apt in another set": {"spare: {}", "spare: {packages: {apt: {git: []}}}"},
			"apt on some image":  {"{yum: {nginx", "{apt: {git: []}, yum: {nginx", "!Ref Image", "ami-123"},
			"apt after a test":   {"command: date", "command: apt-get update, test: which apt-get"},
			"apt or yum":         {"command: date", "command: apt-get install a || yum install a"},
			"each image its own": {
				"!Ref Image", "!If [Prod, " + ubuntu + ", !Ref Image]", "packages: {yum: {nginx: []}}",
				"packages: !If [Prod, {apt: {nginx: []}}, {yum: {nginx: []}}]",
			},
			"a link to data":     {`"000755"`, `"000644"`, "120755", "120644"},
			"a link comes first": {"/usr/bin/app", "/bin/app", "120755", "120644"},
			"ignored": {
				"120755", "120644", "    Metadata:", "    Metadata:\n      cfn-bootstrap: {ignore: [link-mode]}",
			},
			"ignored everywhere": {
				"120755", "120644", "Resources:", "Metadata: {cfn-bootstrap: {ignore: link-mode}}\nResources:",
			},
			"entries of a macro": {
				"files: [/opt/app/run]", "files: [/etc/x]", "/usr/bin/app:",
				"Fn::Transform: {Name: M}" + next + "/usr/bin/app:",
			},
		},
		"error no-base64": {
			"Sub": {"UserData:\n          Fn::Base64: !Sub", "UserData: ►!Sub"},
		},
		"warning no-base64": {
			"one side": {userData, `UserData: !If [Prod, ►"#!/bin/sh\ncfn-init $A; cfn-signal $B", !Ref Parent]`},
		},
		"error no-sub": {
			"UserData": {"Base64: !Sub", "Base64:", "-s ${AWS::StackName}", "-s ►${AWS::StackName}"},
			"Join": {
				body, `!Join ["\n", ["#!/bin/sh", "cfn-init -r Launch -s ►${AWS::StackName}", "cfn-signal $B"]]`,
			},
		},
		"warning no-sub": {
			"cfn-hup.conf": {"content: !Sub", "content:", "stack=$", "stack=►$"},
			"a hook": {
				"a.conf:\n              content: !Sub", "a.conf:\n              content:", "-s ${AWS::StackId}",
				"-s ►${AWS::StackId}",
			},
			"a parameter":  {"command: date", "command: 'echo ►${Stage}'"},
			"an attribute": {"command: date", "command: 'echo ►${Group.Arn}'"},
		},
		"warning hup-config": {
			"folded into a line": {"!Sub |" + next + "    [main]", "!Sub >" + next + "    ►[main]"},
			"started by hand":    {service, "", boot, boot + " --watch", "[main]", "►[mian]"},
			"a quoted stack":     {"stack=${AWS::StackId}", `stack = ►"${AWS::StackId}"`},
			"in a Join": {
				"!Sub |" + next + "    [main]" + next + "    stack=${AWS::StackId}",
				`!Join ["", ["[main]\n",` + next + `    "stack=►'", !Ref "AWS::StackId", "'\n"]]`,
			},
		},
		"error shell-syntax": {
			"a command":        {"command: date", "command: 'date; ►if a; then b'"},
			"the default side": {"command: date", "command: !If [Prod, date, 'echo ►\"']"},
			"ignored there": {
				"command: date", "command: 'date ►&&'", "    Type: AWS::Auto",
				"    Metadata: {cfn-bootstrap: {ignore: [shell-syntax]}}\n    Type: AWS::Auto",
			},
		},
		"warning shell-syntax": {
			"one side":      {"command: date", "command: !If [Prod, 'echo ►\"', date]"},
			"a test":        {"command: date", "command: date, test: '►( a'"},
			"ignoreErrors":  {"command: date", "command: '►( a', ignoreErrors: true"},
			"a hook":        {"action=cfn-init", "action=date" + next + "      ►( cfn-init"},
			"sh -c, a list": {"command: date", "command: [sh, -c, '►( a']"},
		},
		"warning bad-flag": {
			"a hook":  {"-s ${AWS::StackId}", "►--stakc ${AWS::StackId}"},
			"a list":  {"command: date", "command: [cfn-get-metadata, -k, \"it's\", ►--nope]"},
			"cfn-hup": {"command: date", "command: cfn-hup ►--nodaemon"},
		},
		"warning unawaited-signal": {
			"no policy":  {creation, "", rolling, "", "--resource Group", "--resource ►Group"},
			"no waiting": {creation, "", "Signals: true", "Signals: false", "--resource Group", "--resource ►Group"},
			"own signal": {
				creation, "", rolling, "", "-r Launch\n            cfn-signal", "-r ►Launch --signal\n            #",
			},
			"the launch template": {"--resource Group", "--resource ►Launch"},
		},
		"warning late-signal": {
			"a rolling update": {boot, boot + " ►--timeout 15m"},
			"the default":      {"{Timeout: PT20M}", "{}", boot, boot + " ►--timeout 6m"},
			"one side":         {"PT20M", "!If [Prod, PT2M, PT20M]", boot, boot + " ►--timeout 6m"},
			"a wait handle": {
				creation, "", rolling, "", boot, boot + " ►--timeout 6m",
				"--stack ${AWS::StackName} --resource Group", "'${H}'",
				"  Launch:", "  H: {}\n  W: {Properties: {Handle: !Ref H, Timeout: 300}}\n  Launch:",
			},
		},
		"warning unused-init": {
			"only its own hook": {boot, "true", initKey, "►" + initKey},
			"a comment":         {boot, "# " + boot, initKey, "►" + initKey},
			"a dry run":         {boot, boot + " --dry-run", initKey, "►" + initKey},
			"never called":      {boot, "f() { " + boot + "; }", initKey, "►" + initKey},
			"a download":        {boot, "curl -O https://example.test/a.rpm", initKey, "►" + initKey},
			"no UserData":       {creation, "", rolling, "", userData, "", initKey, "►" + initKey},
		},
		"warning unused-init, warning skipped-signal": {
			"other work": {"bash", "bash ►-e", boot, "yum install a", initKey, "►" + initKey},
		},
		"warning unused-init, warning lost-status": {
			"other work": {boot, "yum install a; echo ok", "-e $?", "►-e $?", initKey, "►" + initKey},
		},
		"warning hup-not-started": {
			"no service":   {service, "", hupConf, "►" + hupConf},
			"only enabled": {"ensureRunning", "enabled", hupConf, "►" + hupConf},
			"enabled by hand": {
				service, "", "command: date", "command: systemctl enable cfn-hup", hupConf, "►" + hupConf,
			},
			"in another set": {service, "", "spare: {}", "spare: {" + service + "}", hupConf, "►" + hupConf},
			"only its unit": {
				service, "", "/usr/bin/app:",
				"/lib/systemd/system/cfn-hup.service: {content: ExecStart=cfn-hup}" + next + "/usr/bin/app:",
				hupConf, "►" + hupConf,
			},
		},
		"warning dead-trigger": {
			"a file":                     {"files: [/opt/app/run]", "files: [►/opt/app/rnu]"},
			"a command":                  {"files: [/opt/app/run]", "commands: [►b]"},
			"another manager":            {"{yum: [nginx]}", "{rpm: [►nginx]}"},
			"a secret of another config": {"spare: {}", secretFile, "files: [/opt/app/run]", "files: [►/key]"},
		},
		"warning package-manager": {
			"apt":       {"packages: {yum", apt},
			"yum":       {"packages: {yum", "packages: {►yum", "!Ref Image", ubuntu},
			"one image": {"packages: {yum", "packages: {►yum", "!Ref Image", "!If [Prod, " + ubuntu + ", !Ref Image]"},
			"UserData":  {boot, "►sudo apt-get update" + next + boot},
			"a command": {"command: date", "command: ►apt install -y a"},
		},
		"warning link-mode": {
			"a file here": {`"120755"`, `►"120644"`},
			"a program":   {`/opt/app/run, mode: "120755"`, `../sbin/nginx, mode: ►"120644"`},
			"a directory": {
				`/usr/bin/app: {content: /opt/app/run, mode: "120755"`, `/srv/a: {content: /opt/app, mode: ►"120644"`,
			},
		},
		"error unknown-code": {
			"misspelt": {"    Metadata:", "    Metadata:\n      cfn-bootstrap: {ignore: [►link-mod]}"},
		},
	})
}

// expectEdits runs [expect] on edited copies of source. all maps the wanted findings, and then the name of a case, to
// the pairs for [edit].
func expectEdits(t *testing.T, source string, all map[string]map[string][]string) {
	t.Helper()
	for want, cases := range all {
		for name, pairs := range cases {
			t.Run(want+"/"+name, func(t *testing.T) { expect(t, edit(t, source, pairs...), want) })
		}
	}
}

const looped = `Transform: AWS::LanguageExtensions
Parameters: {Names: {Type: CommaDelimitedList, Default: "A,Bee"}}
Resources:
  Fn::ForEach::Servers:
    - Name
    - !Ref Names
    - Web${Name}:
        CreationPolicy: {ResourceSignal: {}}
        Metadata: {AWS::CloudFormation::Init: {config: {commands: {a: {command: !Ref Name}}}}}
        Properties:
          UserData:
            Fn::Base64: !Sub |
              #!/bin/bash
              cfn-init -s ${AWS::StackName} -r Web${Name} -v
              cfn-signal -e $? --stack ${AWS::StackName} --resource Web${Name}
`

func TestLoops(t *testing.T) {
	expect(t, looped, "")
	expect(t, strings.Replace(looped, " -v", " ►--nope", 1), "error bad-flag")
	expect(t, strings.Replace(looped, "-r Web${Name}", "-r ►Web", 1), "error unknown-resource")
	open := strings.NewReplacer(`, Default: "A,Bee"`, "", "Fn::For", "►Fn::For").Replace(looped)
	expect(t, open, "note unexpanded-loop")
}

// The conditions are all on one parameter, so each needs a scenario of its own.
func TestTheLimitOnScenariosIsNoted(t *testing.T) {
	var conditions, files strings.Builder
	for i := range template.MaxScenarios {
		mark := ""
		if i == template.MaxScenarios-1 {
			mark = "►"
		}
		fmt.Fprintf(&conditions, "C%d: !Equals [!Ref Stage, v%[1]d], ", i)
		fmt.Fprintf(&files, "/f%d: {content: %s!If [C%[1]d, a, b]}, ", i, mark)
	}
	expect(t, fmt.Sprintf(`Parameters: {Stage: {Default: a}}
Conditions: {%s}
Resources: {Web: {Type: Custom::Web, Metadata: {AWS::CloudFormation::Init: {config: {files: {%s}}}}}}`,
		&conditions, &files), "note unchecked-condition")
}

func TestScriptsInAFileOfMetadata(t *testing.T) {
	const source = "AWS::CloudFormation::Init:\n config:\n  commands:\n" +
		"   a: {command: 'if a'}\n   b: {command: cfn-hup -x}\n"
	for text, want := range map[string]string{
		source: "shell-syntax bad-flag",
		source + "cfn-bootstrap: {ignore: [bad-flag]}": "shell-syntax",
	} {
		root, err := document.Parse("m", []byte(text))
		if err != nil {
			t.Fatal(err)
		}
		var codes []string
		for _, d := range lint.Metadata(root, []byte(text), lint.Options{Helpers: cli.HelperDefinitions()}) {
			codes = append(codes, d.Code)
		}
		if got := strings.Join(codes, " "); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
