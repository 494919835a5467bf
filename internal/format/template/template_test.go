package template

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/initconfig/pyvalue"
)

const head = `
Parameters:
  Stage: {Type: String, Default: dev}
  Port: {Type: Number, Default: 80}
  Zones: {Type: CommaDelimitedList, Default: "a, b"}
  Open: {Type: String}
  Stored: {Type: "AWS::SSM::Parameter::Value<String>", Default: /path}
Mappings:
  Sizes: {dev: {Workers: 1, Names: [x, y]}}
Conditions:
  Prod: !Equals [!Ref Stage, prod]
  Test: !Equals [test, !Ref Stage]
  NotProd: !Not [!Condition Prod]
  Given: {"Fn::Not": [{"Fn::Equals": [{Ref: Open}, ""]}]}
  Both: !And [{Condition: Prod}, !Condition Given]
  Either: !Or [!Condition Given, !Equals [!Ref Port, "80"]]
  NoZones: !Equals [!Join ["", !Ref Zones], ""]
  Circle: !Not [!Condition Circle]
Resources:
  Db: {Type: AWS::RDS::DBInstance}
  Web:
    Metadata:
      v: `

func load(t *testing.T, value string, in Inputs) *Template {
	t.Helper()
	root, err := document.Parse("t.yaml", []byte(head+value))
	if err != nil {
		t.Fatal(err)
	}
	template, err := New(root, in)
	if err != nil {
		t.Fatal(err)
	}
	return template
}

func TestEvaluation(t *testing.T) {
	in := Inputs{
		Region: "us-gov-west-1", Stack: "arn:aws-us-gov:cloudformation:us-gov-west-1:42:stack/demo/x",
		Values: map[string]string{"Db.Endpoint.Port": "5432", "vpc-dev": "vpc-1"},
	}
	doubling := "x"
	for range 30 {
		doubling = "!Sub ['${a}${a}', {a: " + doubling + "}]"
	}
	for value, want := range map[string]string{
		`!Sub "${AWS::StackName} ${AWS::Partition} ${AWS::AccountId} ${!a} $b ${"`:  `"demo aws-us-gov 42 ${a} $b ${"`,
		`!Sub ["${Ref}${Stage}", {Ref: !Ref Port}]`:                                 `"80dev"`,
		`[!GetAtt Db.Endpoint.Port, {"Fn::GetAtt": [Db, Endpoint.Port]}]`:           `["5432", "5432"]`,
		`{"Fn::ImportValue": !Sub "vpc-${Stage}"}`:                                  `"vpc-1"`,
		`!Join ["-", [!Select [1, !Ref Zones], !Ref "AWS::NoValue", 2]]`:            `"b-2"`,
		`!Select ["1", [!Ref Open, !Split [",", "a,,b"]]]`:                          `["a", "", "b"]`,
		`!FindInMap [Sizes, !Ref Stage, Names]`:                                     `["x", "y"]`,
		`!FindInMap [Sizes, prod, Workers, {DefaultValue: 9}]`:                      `"9"`,
		`{"Fn::Base64": !Ref Stage}`:                                                `"ZGV2"`,
		`!ToJsonString {a: [1, true], b: !Ref Port}`:                                `"{\"a\":[1,true],\"b\":\"80\"}"`,
		`{a: !If [Both, !Ref Missing, !Ref "AWS::NoValue"], b: !If [Either, 1, 2]}`: `{"b": "1"}`,

		`!Sub "${Open} ${Stored} ${Db} ${Db.Arn}"`: "unknown [Db Db.Arn Open Stored]",
		`!If [Given, a, b]`:                        "unknown [Open]",
		`!Select [0, !GetAZs ""]`:                  "unknown [Fn::GetAZs]",

		`!Ref Stag`:                 `Ref: there is no parameter or resource "Stag"; did you mean "Stage"?`,
		`!FindInMap [Sizes, qa, a]`: `there is no key "qa"`,
		`!Select [2, !Ref Zones]`:   "not within the list",
		`!If [Circle, a, b]`:        "refers to itself",
		doubling:                    "limit of 16 MiB",

		`[1, 1.10, true, True, on, "on", 000400, null]`: `["1", "1.10", "true", "true", "true", "on", "000400", null]`,

		`!Sub "${HOME}"`: `Fn::Sub: there is no parameter or resource "HOME"; write ${!...} for a shell variable`,
	} {
		metadata, problems := load(t, value, in).Metadata("Web")
		got := pyvalue.JSON(metadata.Get("v"))
		if missing := metadata.Get("v").Unknown; len(problems) > 0 && strings.Contains(problems[0].Message, want) {
			got = want
		} else if len(problems) > 0 || len(missing) > 0 {
			got = strings.TrimSuffix(fmt.Sprint("unknown ", missing, problems), " []")
		}
		if got != want {
			t.Errorf("%.70s:\ngot  %.200s\nwant %s", value, got, want)
		}
	}
}

// Explore reaches every side that is possible, and none that is impossible.
func TestExplore(t *testing.T) {
	template := load(t, `[!If [Prod, !If [Test, impossible, !If [NotProd, impossible, prod]], !If [Test, test, dev]],
        !If [Both, both, neither], !If [NoZones, none, !If [Either, either, nor]]]`, Inputs{})
	var seen []string
	template.Explore(func(s *Scenario) {
		for _, item := range s.Eval(template.Resource("Web").Get("Metadata").Get("v")).Items {
			seen = append(seen, item.Text)
		}
	})
	slices.Sort(seen)
	if got := strings.Join(slices.Compact(seen), " "); got != "both dev either neither none nor prod test" {
		t.Error(got)
	}
}
