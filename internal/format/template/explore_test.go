package template

import (
	"fmt"
	"strings"
	"testing"

	"example.com/cfn-bootstrap/initconfig/document"
)

func parseTemplate(t *testing.T, text string) *Template {
	t.Helper()
	root, err := document.Parse("t", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	template, err := New(root, Inputs{})
	if err != nil {
		t.Fatal(err)
	}
	return template
}

// explore returns the items that Web's Metadata has in any scenario, and the number of scenarios.
func explore(t *testing.T, text string) (seen map[string]bool, scenarios int) {
	t.Helper()
	template := parseTemplate(t, text)
	seen = map[string]bool{}
	template.Explore(func(s *Scenario) {
		scenarios++
		if s.Creates(template.Resource("Web")) {
			for _, item := range s.Eval(template.Resource("Web").Get("Metadata")).Items {
				seen[item.Text] = true
			}
		}
	})
	return seen, scenarios
}

// numbered repeats a text count times, with each # replaced by the index of the repeat.
func numbered(count int, text string) string {
	var all strings.Builder
	for i := range count {
		all.WriteString(strings.ReplaceAll(text, "#", fmt.Sprint(i)))
	}
	return all.String()
}

// Each of 300 conditions has another below it, and the parameter of the last one switches the resource off.
func TestManyConditionsTakeFewScenariosAndLoseNoSide(t *testing.T) {
	const count = 300
	seen, scenarios := explore(t, fmt.Sprintf(`Parameters: {%s Hide: {Default: a}}
Conditions: {%s Shown: !Equals [!Ref Hide, a], Also: !Equals [!Ref Hide, b]}
Resources: {Web: {Condition: Shown, Metadata: [%s !If [Also, impossible, last]]}}`,
		numbered(count, "P#: {Default: a}, Q#: {Default: a}, "),
		numbered(count, "C#: !Equals [!Ref P#, b], D#: !Equals [!Ref Q#, b], "),
		numbered(count, "!If [C#, !If [D#, both#, outer#], none#], ")))
	if len(seen) != 3*count+1 || scenarios > 3*singleAttempts {
		t.Errorf("%d sides in %d scenarios", len(seen), scenarios)
	}
}

// An inner condition is also used by itself. One attempt reverses it while another reverses the outer condition.
func TestAttemptsThatGoTogetherLoseNoInnerSide(t *testing.T) {
	const count = 30
	conditions := []string{
		"!Equals [!Ref X#, b]",
		"!Equals [!Ref X#, a]",
		"!Equals [!Ref X#, !Ref Y#]",
		"!And [!Equals [!Ref X#, b], !Equals [!Ref Y#, b]]",
		"!Or [!Equals [!Ref X#, a], !Equals [!Ref Y#, a]]",
	}
	uses := []string{
		"!If [Inner#, a#, b#], !If [Outer#, !If [Inner#, c#, d#], e#], ",
		"!If [Inner#, a#, b#], !If [Outer#, e#, !If [Inner#, c#, d#]], ",
	}
	parameters := numbered(count, "P#: {Default: a}, Q#: {Default: a}, X#: {Default: a}, Y#: {Default: a}, ")
	for _, outer := range conditions {
		outer = strings.NewReplacer("X", "P", "Y", "Q").Replace(outer)
		for _, inner := range conditions {
			for _, use := range uses {
				text := fmt.Sprintf("Parameters: {%s}\nConditions: {%s}\nResources: {Web: {Metadata: [%s]}}",
					parameters, numbered(count, "Outer#: "+outer+", Inner#: "+inner+", "), numbered(count, use))
				seen, _ := explore(t, text)
				if len(seen) != 5*count {
					t.Errorf("%d sides of %d in %s\nOuter: %s\nInner: %s", len(seen), 5*count, use, outer, inner)
				}
			}
		}
	}
}

func TestEachOfManyConditionsIsTurnedWithoutEachOther(t *testing.T) {
	const count = 200
	template := parseTemplate(t, fmt.Sprintf("Parameters: {%s}\nConditions: {%s}\nResources: {Web: {Metadata: [%s]}}",
		numbered(count, "P#: {Default: a}, "), numbered(count, "C#: !Equals [!Ref P#, b], "),
		numbered(count, "!If [C#, turned, kept], ")))
	type pair struct{ turned, kept int }
	seen, scenarios := map[pair]bool{}, 0
	template.Explore(func(s *Scenario) {
		scenarios++
		items := s.Eval(template.Resource("Web").Get("Metadata")).Items
		for i, first := range items {
			for j, second := range items {
				if first.Text == "turned" && second.Text == "kept" {
					seen[pair{i, j}] = true
				}
			}
		}
	})
	if len(seen) != count*(count-1) || scenarios != 1+singleAttempts {
		t.Errorf("%d pairs in %d scenarios", len(seen), scenarios)
	}
}
