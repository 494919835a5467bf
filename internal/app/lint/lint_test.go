package lint_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/internal/app/lint"
	"example.com/cfn-bootstrap/internal/cli"
	"example.com/cfn-bootstrap/internal/format/template"
)

// sound is a template without mistakes. Each case changes one thing in it.
const sound = `Parameters:
  Stage: {Type: String, Default: dev}
  Script: {Type: String, Default: ""}
Conditions:
  Prod: !Equals [!Ref Stage, prod]
  HasScript: !Not [!Equals [!Ref Script, ""]]
Resources:
  Bucket: {Type: AWS::S3::Bucket}
  Web:
    Type: AWS::EC2::Instance
    CreationPolicy: {ResourceSignal: {Timeout: PT1H30M}}
    Metadata:
      AWS::CloudFormation::Init:
        configSets: {setup: [base, run]}
        base:
          files:
            /etc/cfn/cfn-hup.conf:
              content: !Sub |
                [main]
                stack=${AWS::StackId}
              mode: "000400"
            /etc/cfn/hooks.d/a.conf:
              content: !Sub |
                [a]
                triggers=post.update
                path=Resources.Web.Metadata.AWS::CloudFormation::Init
                action=cfn-init -s ${AWS::StackName} -r Web -c setup
            /etc/app.json: {content: {port: "80"}}
        run:
          files:
            /etc/url: {content: "{{{url}}}", context: {url: "a?b&c"}}
            /etc/prod: {content: x, mode: !If [Prod, "600", "644"]}
            /opt/script: !If [HasScript, {content: !Ref Script}, !Ref "AWS::NoValue"]
          services:
            systemd: {app: {files: [/etc/url, /opt/script]}, cfn-hup: {ensureRunning: true}}
    Properties:
      UserData:
        Fn::Base64: !Sub |
          #!/bin/bash
          # cfn-init --stack ${AWS::StackName} --resource Comment
          /opt/aws/bin/cfn-init -v --stack ${AWS::StackName} \
            --resource Web --configsets setup
          /opt/aws/bin/cfn-signal -e $? -r done --stack=${AWS::StackName} --resource 'Web'
`

func findings(source string) ([]initconfig.Diagnostic, error) {
	root, err := document.Parse("t", []byte(source))
	if err != nil {
		return nil, err
	}
	t, err := template.New(root, template.Inputs{})
	if err != nil {
		return nil, err
	}
	return lint.Template(t, []byte(source), lint.Options{Helpers: cli.HelperDefinitions()}), nil
}

func check(source string) (string, error) {
	all, err := findings(source)
	var found []string
	for _, d := range all {
		found = append(found, fmt.Sprintf("%d %s %s", d.Pos.Line, d.Severity, d.Code))
	}
	return strings.Join(found, ", "), err
}

// expect checks a template in which ► stands before each mistake. want has their severities and codes, in order.
func expect(t *testing.T, marked, want string) {
	t.Helper()
	source := strings.ReplaceAll(marked, "►", "")
	all, err := findings(source)
	if err != nil {
		t.Fatalf("%v in\n%s", err, source)
	}
	lines := strings.Split(source, "\n")
	var kinds []string
	for _, d := range slices.Backward(all) {
		line := []rune(lines[d.Pos.Line-1])
		lines[d.Pos.Line-1] = string(slices.Insert(line, d.Pos.Column-1, '►'))
		kinds = slices.Insert(kinds, 0, string(d.Severity)+" "+d.Code)
	}
	if got := strings.Join(lines, "\n"); got != marked || strings.Join(kinds, ", ") != want {
		t.Errorf("want %q, got %v\n%s", want, all, cmp.Diff(marked, got))
	}
}

func TestTemplate(t *testing.T) {
	const signal = "/opt/aws/bin/cfn-signal -e $? -r done --stack=${AWS::StackName} --resource 'Web'"
	for _, c := range []struct{ old, new, want string }{
		{"", "", ""},
		{"--resource Web", "--resource Old", "42 error unknown-resource"},
		{"--resource Web", "--res Bucket", "42 error no-init"},
		{"--configsets setup", "-csetup,instal", "42 error unknown-configset"},
		{" --configsets setup", "", "42 error unknown-configset"},
		{"--resource 'Web'", "--resource Wbe", "43 error unknown-resource"},
		{signal, "true", "11 warning never-signalled"},
		{"Resources.Web.", "Resources.Old.", "26 warning unknown-resource"},
		{"Resources.Web.", "Resources.Bucket.", "26 warning empty-hook-path"},
		{"-c setup", "-c other", "27 warning unknown-configset"},
		{"triggers=post.update", "post.update", "25 error hup-config"},
		{"[main]", "[mian]", "19 error hup-config"},
		{"[/etc/url,", "[/etc/app.json,", "35 warning dead-trigger"},
		{"PT1H30M", "15", "11 error bad-duration"},
		{"PT1H30M", "PT13H", "11 error bad-duration"},
		{`"000400"`, "000400", "21 warning unquoted-mode"},
		{`port: "80"`, "port: 80", "28 warning stringified-content"},
		{"{{{url}}}", "{{url}}", "31 warning html-escaped"},
		{`"600"`, "rwx", "32 warning bad-value"},
		{`"644"`, "rwx", "32 error bad-value"},
		{
			"CreationPolicy: {ResourceSignal: {Timeout: PT1H30M}}",
			"UpdatePolicy: {AutoScalingRollingUpdate: {PauseTime: 5M}}",
			"11 error bad-duration, 43 warning unawaited-signal",
		},
		{
			"  Bucket:",
			"  Group:\n    UpdatePolicy: {AutoScalingRollingUpdate: {WaitOnResourceSignals: true}}\n" +
				"    Properties: {InstanceId: !Ref Web}\n  Bucket:",
			"9 warning never-signalled",
		},

		// What can't be known.
		{"--resource Web", "--resource $RESOURCE", ""},
		{
			"--stack ${AWS::StackName} \\\n            --resource Web", "--stack other --resource Theirs",
			"13 warning unused-init",
		},
		{"--configsets setup", "$FLAGS", ""},
		{signal, "curl https://example.test/finish | sh", ""},
		{signal, `trap 'cfn-signal -e $rc --stack x --resource Web' EXIT`, ""},
		{signal, "cfn-init -s ${AWS::StackName} -r Web -c setup --signal", ""},
		{"stack=${AWS::StackId}", "stack=${Bucket}\n                ${Bucket.Arn}", ""},
		{"{content: !Ref Script}", "{content: !ImportValue x, mode: !ImportValue y}", ""},
		{
			"  Bucket:",
			"  Group:\n    CreationPolicy: {ResourceSignal: {}}\n" +
				"    Properties: {LaunchConfigurationName: !ImportValue x}\n  Bucket:",
			"",
		},
	} {
		if !strings.Contains(sound, c.old) {
			t.Fatalf("the template has no %q", c.old)
		}
		if got, err := check(strings.Replace(sound, c.old, c.new, 1)); err != nil || got != c.want {
			t.Errorf("with %q: got %q, %v; want %q", c.new, got, err, c.want)
		}
	}
}

func TestCodesAreDocumented(t *testing.T) {
	page, err := os.ReadFile("../../../docs/reference/checking.md")
	if err != nil {
		t.Fatal(err)
	}
	_, section, _ := strings.Cut(string(page), "\n## Codes")
	section, _, _ = strings.Cut(section, "\n## ")
	documented := map[string]string{}
	rows := regexp.MustCompile("(?m)^\\| `([a-z0-9-]+)` \\| (.*) \\|$")
	for _, row := range rows.FindAllStringSubmatch(section, -1) {
		documented[row[1]] = strings.ReplaceAll(row[2], "`", "")
	}
	if diff := cmp.Diff(lint.Codes(), documented); diff != "" {
		t.Errorf("the code and docs/reference/checking.md differ:\n%s", diff)
	}
}

// A code that is missing from the list couldn't be ignored, and one that is left in it would mislead.
func TestCodesAreThoseInTheSource(t *testing.T) {
	code := regexp.MustCompile(`(?:[rR]eport\([^,"]+, |Code: |\.Code = |\tfail\(|\tcode\w+ += )"([a-z0-9-]+)"`)
	used := map[string]string{}
	for _, dir := range []string{".", "../check", "../../format/template", "../../../initconfig"} {
		files, _ := filepath.Glob(dir + "/*.go")
		for _, file := range files {
			text, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			for _, match := range code.FindAllStringSubmatch(string(text), -1) {
				used[match[1]] = lint.Codes()[match[1]]
			}
		}
	}
	if diff := cmp.Diff(lint.Codes(), used); diff != "" {
		t.Errorf("Codes and the source differ:\n%s", diff)
	}
}

func FuzzTemplate(f *testing.F) {
	f.Add(sound)
	f.Add(fleet)
	f.Add(looped)
	f.Add(server)
	f.Add(`{"Mappings": {"m": {"a": {"b": [1]}}},
"Conditions": {"c": {"Fn::Or": [{"Fn::Equals": [{"Ref": "AWS::Region"}, {"Fn::Length": []}]}]}},
"Resources": {"r": {"Condition": "c", "Metadata": {"AWS::CloudFormation::Init": {"config": {
"commands": {"a": {"command": {"Fn::Join": ["", [
{"Fn::Select": [0, {"Fn::FindInMap": ["m", "a", "b"]}]},
{"Fn::Sub": ["${x}", {"x": {"Fn::ToJsonString": {"Fn::Split": [",", {"Fn::GetAtt": "r.a"}]}}}]}]]}}}}}}}}}`)
	f.Fuzz(func(t *testing.T, source string) {
		if found, _ := check(source); strings.HasPrefix(found, "0 ") {
			t.Errorf("a finding without a place: %s", found)
		}
	})
}

func TestSetsThatPassTheLimitOnlyTogether(t *testing.T) {
	many := strings.Repeat("a, ", 6000)
	expect(t, `Resources:
  R:
    Metadata:
      AWS::CloudFormation::Init:
        configSets: {one: [`+many+`a], two: [`+many+`b]}
        a: {}
        b: {files: {►/f: {}}}
`, "error missing-key")
}

// The scenario for HasScript comes after the one for Prod, and must not turn Prod's warning back into an error.
func TestABadReferenceInCredentialsIsAnErrorOnlyByDefault(t *testing.T) {
	const metadata = "    Metadata:\n"
	entry := func(password string) string {
		return strings.Replace(sound, metadata, metadata+"      AWS::CloudFormation::Authentication:\n"+
			"        a: {type: basic, username: u, password: "+password+"}\n", 1)
	}
	for password, want := range map[string]string{
		`"{{instance:ssm:}}"`:                 "14 error bad-reference",
		`!If [Prod, "{{instance:ssm:}}", ok]`: "14 warning bad-reference",
	} {
		if got, err := check(entry(password)); got != want {
			t.Errorf("%s: got %q, %v", password, got, err)
		}
	}
}
