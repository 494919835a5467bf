package template

import (
	"fmt"
	"strings"
	"testing"

	"example.com/cfn-bootstrap/initconfig/document"
)

// Each of 300 conditions has another below it, and the parameter of the last one switches the resource off.
func TestManyConditionsTakeFewScenariosAndLoseNoSide(t *testing.T) {
	const count = 300
	var parameters, conditions, choices strings.Builder
	for i := range count {
		fmt.Fprintf(&parameters, "P%d: {Default: a}, Q%[1]d: {Default: a}, ", i)
		fmt.Fprintf(&conditions, "C%d: !Equals [!Ref P%[1]d, b], D%[1]d: !Equals [!Ref Q%[1]d, b], ", i)
		fmt.Fprintf(&choices, "!If [C%d, !If [D%[1]d, both%[1]d, outer%[1]d], none%[1]d], ", i)
	}
	root, err := document.Parse("t", fmt.Appendf(nil, `Parameters: {%s Hide: {Default: a}}
Conditions: {%s Shown: !Equals [!Ref Hide, a], Also: !Equals [!Ref Hide, b]}
Resources: {Web: {Condition: Shown, Metadata: [%s !If [Also, impossible, last]]}}`, &parameters, &conditions, &choices))
	if err != nil {
		t.Fatal(err)
	}
	template, err := New(root, Inputs{})
	if err != nil {
		t.Fatal(err)
	}
	seen, scenarios := map[string]bool{}, 0
	template.Explore(func(s *Scenario) {
		scenarios++
		if s.Creates(template.Resource("Web")) {
			for _, item := range s.Eval(template.Resource("Web").Get("Metadata")).Items {
				seen[item.Text] = true
			}
		}
	})
	if len(seen) != 3*count+1 || scenarios > 3*singleAttempts {
		t.Errorf("%d sides in %d scenarios", len(seen), scenarios)
	}
}
