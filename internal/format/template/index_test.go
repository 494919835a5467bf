package template

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"example.com/cfn-bootstrap/initconfig/document"
)

func mustParse(t *testing.T, source string) *Template {
	t.Helper()
	template, err := parse(t, source)
	if err != nil {
		t.Fatal(err)
	}
	return template
}

func TestLookupFindsWhatGetDoes(t *testing.T) {
	for _, size := range []int{3, 100} {
		object := &document.Node{Kind: document.Object}
		for i := range size {
			key := fmt.Sprint(i % (size - 1)) // the last is a repeat
			object.Fields = append(object.Fields, document.Field{Key: key, Value: &document.Node{}})
		}
		lookup := Lookup{}
		for _, key := range append(keys(object), "absent") {
			if lookup.Get(object, key) != object.Get(key) || lookup.Get(object, key, "below", "that") != nil {
				t.Errorf("of %d members, %s has the wrong value", size, key)
			}
		}
	}
}

func TestWaitersFollowTheScenario(t *testing.T) {
	template := mustParse(t, `
Parameters: {Stage: {Default: A}}
Conditions: {IsB: !Equals [!Ref Stage, B]}
Resources:
  A: {}
  B: {}
  Chosen: {Properties: {Handle: !If [IsB, !Ref B, !Ref A]}}
  Fixed: {Properties: {Handle: !Ref A, Timeout: !Ref Stage}}
  Computed: {Properties: {Handle: {Ref: !Ref Stage}}}
`)
	var got []string
	template.Explore(func(s *Scenario) { got = append(got, fmt.Sprint(s.WaitersOn("A"), s.WaitersOn("B"))) })
	if want := []string{"[Chosen Fixed Computed] []", "[Fixed] [Chosen Computed]"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestMentioning(t *testing.T) {
	template := mustParse(t, `
Resources:
  A: {Properties: {a: !Sub "${H1} ${H1}", b: H10, c: my-handle}, Metadata: {a: !Ref H1}}
  B: {Properties: {H1: H1_x, b: my}, DependsOn: H1}
Outputs: {O: {Value: !GetAtt H1.Id}}
`)
	for id, want := range map[string]string{"H1": "A Outputs", "H10": "A", "H": "", "my-handle": "A"} {
		if got := strings.Join(template.Mentioning(id), " "); got != want {
			t.Errorf("%s: got %q, want %q", id, got, want)
		}
	}
}

func TestOnlyTheMembersOfACycleDependOnThemselves(t *testing.T) {
	template := mustParse(t, `
Resources:
  Above: {DependsOn: [Below, A]}
  A: {DependsOn: [Below, B]}
  B: {DependsOn: A}
  Below: {}
`)
	for _, c := range [][2]string{{"Above", ""}, {"B", "A B"}, {"A", "B A"}, {"Below", ""}} {
		if got := strings.Join(template.DependencyPath(c[0], c[0]), " "); got != c[1] {
			t.Errorf("%s: got %q, want %q", c[0], got, c[1])
		}
	}
}
