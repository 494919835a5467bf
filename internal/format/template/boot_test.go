package template

import (
	"fmt"
	"strings"
	"testing"

	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/initconfig/pyvalue"
)

func parse(t *testing.T, source string) (*Template, error) {
	t.Helper()
	root, err := document.Parse("t.yaml", []byte(source))
	if err != nil {
		t.Fatal(err)
	}
	return New(root, Inputs{Stack: "demo"})
}

func TestBoot(t *testing.T) {
	template, err := parse(t, `
Conditions: {Never: !Equals [a, b]}
Resources:
  Launch:
    Metadata: {AWS::CloudFormation::Init: {}}
    Properties:
      LaunchTemplateName: web
      LaunchTemplateData: {UserData: {Fn::Base64: !Sub ["${AWS::StackName} ${a} ${Named}", {a: !Base64 x}]}}
  Config: {Properties: {UserData: ZGF0ZQ==}}
  Group:
    CreationPolicy: {ResourceSignal: {Count: 2, Timeout: PT1H1S}}
    Properties: {LaunchConfigurationName: !If [Never, !Ref Launch, !Ref Config]}
  Mixed:
    CreationPolicy: {ResourceSignal: {}}
    Properties:
      MixedInstancesPolicy: {LaunchTemplate: {LaunchTemplateSpecification: {LaunchTemplateId: !GetAtt Launch.Id}}}
  Named: {Type: AWS::EC2::Instance, Properties: {LaunchTemplate: {LaunchTemplateName: web}}}
  Own:
    Type: AWS::EC2::Instance
    Metadata: {AWS::CloudFormation::Init: {}}
    Properties: {UserData: "#!own", LaunchTemplate: {LaunchTemplateId: !Ref Launch}}
`)
	if err != nil {
		t.Fatal(err)
	}
	for id, want := range map[string]string{
		"Group":  "Group: date of Config, Metadata of Group, 2 in 1h0m1s",
		"Config": "Group: date of Config, Metadata of Config, 2 in 1h0m1s",
		"Mixed":  "Mixed: demo eA== ${Named} of Launch, Metadata of Launch, 1 in 5m0s",
		"Named":  "Named: demo eA== ${Named} of Launch, Metadata of Launch, 0 in 0s",
		"Launch": "Launch: demo eA== ${Named} of Launch, Metadata of Launch, 0 in 0s",
		"Own":    "Own: #!own of Own, Metadata of Own, 0 in 0s",
	} {
		b, problems := template.Boot(id)
		wait := template.Default().CreationWait(b.Resource)
		got := fmt.Sprintf("%s: %s of %s, Metadata of %s, %d in %s", b.Resource,
			Readable(b.UserData.Text.Text), b.UserData.Of, b.MetadataOf, wait.Count, wait.Timeout)
		if got != want || len(problems) > 0 || b.UserData.Unencoded != (id == "Own") {
			t.Errorf("%s: got %s, %v; want %s", id, got, problems, want)
		}
	}
}

func TestLoops(t *testing.T) {
	const head = `
Parameters: {List: {Type: CommaDelimitedList, Default: "a, b"}, Open: {Type: CommaDelimitedList}, Pa: {Default: p}}
Mappings: {M: {a: {L: [1, 2]}, b: {L: []}}}
Conditions: {"Fn::ForEach::C": [X, [a, b], {"Is${X}": !Equals [!Ref X, a]}]}
Resources:
  Web:
    Metadata:
      kept: x
      Fn::ForEach::L: `
	for loop, want := range map[string]string{
		`[X, !Ref List, {"k${X}": !Ref X}]`:                       `{"kept": "x", "ka": "a", "kb": "b"}`,
		`[X, [1.2/3], {"k&{X}": {"Fn::Sub": "${X} &{X} ${!X}"}}]`: `{"kept": "x", "k123": "1.2/3 123 ${X}"}`,
		`[X, [a], {"${X}": [!Sub ["${P${X}}${v}", {v: !Ref X}], !If [Isa, 1, 2], "${X}"]}]`: `{"kept": "x", ` +
			`"a": ["pa", "1", "${X}"]}`,
		`[X, [a, b], {"Fn::ForEach::I": [Z, !FindInMap [M, !Ref X, L], {"${X}${Z}": x}]}]`: `{"kept": "x", ` +
			`"a1": "x", "a2": "x"}`,

		`[X, !Ref Open, {"${X}": x}]`: "is skipped, as Open is not known",
		`[X, [a, b], {k: x}]`:         `makes the key "k" more than once`,
		`[X, a, {k: x}]`:              "only over a list",
		`[X, [a]]`:                    "takes [identifier, list, object]",
	} {
		template, err := parse(t, head+loop)
		if err != nil {
			t.Fatal(err)
		}
		metadata, problems := template.Metadata("Web")
		if got := fmt.Sprint(pyvalue.JSON(metadata), problems); !strings.Contains(got, want) {
			t.Errorf("%s:\ngot  %s\nwant %s", loop, got, want)
		}
	}
	flood := "{}"
	for range 30 {
		flood = `{"Fn::ForEach::L": [X, [a, b, c], ` + flood + `]}`
	}
	if _, err := parse(t, "Resources: "+flood); err == nil || !strings.Contains(err.Error(), "limit of 500,000") {
		t.Errorf("loops within loops: %v", err)
	}
}
