package test

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/initconfig/pyvalue"
	"example.com/cfn-bootstrap/internal/app/rehearse/stack"
	"example.com/cfn-bootstrap/internal/fakeaws"
	"example.com/cfn-bootstrap/internal/format/template"
)

// grant is one action on one resource of a policy.
type grant struct{ action, resource string }

func (g grant) allows(call fakeaws.RoleCall) bool {
	arn := call.Resource
	if object, inS3 := strings.CutPrefix(arn, "s3://"); inS3 {
		arn = "arn:aws:s3:::" + object
	} else if arn == fakeaws.Group {
		arn = "arn:aws:autoscaling:us-east-1:" + fakeaws.Account + ":autoScalingGroup:1:autoScalingGroupName/" + arn
	}
	pattern := strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(g.resource))
	return g.action == call.Action && regexp.MustCompile("^"+pattern+"$").MatchString(arn)
}

// comparePolicy fails if the calls need more than the template grants, or if it grants anything that none has used.
// The values are the template's parameters.
func comparePolicy(t *testing.T, path, name string, values map[string]string, calls []fakeaws.RoleCall) {
	t.Helper()
	grants := grantsIn(t, path, name, values)
	for _, call := range calls {
		if !slices.ContainsFunc(grants, func(g grant) bool { return g.allows(call) }) {
			t.Errorf("the policy doesn't allow %v; it has %v", call, grants)
		}
	}
	for _, g := range grants {
		if !slices.ContainsFunc(calls, g.allows) {
			t.Errorf("nothing has used %v; the calls are %v", g, calls)
		}
	}
}

// grantsIn returns what all the policies of a template allow, with the names that a rehearsal gives its resources.
func grantsIn(t *testing.T, path, name string, values map[string]string) (grants []grant) {
	t.Helper()
	data, err := os.ReadFile(path)
	check(t, err)
	root, err := document.Parse(path, data)
	check(t, err)
	inputs := stack.Inputs{Name: name, Region: "us-east-1", Values: values}
	deployed, err := stack.New(stack.Source{Path: path, Root: root, Data: data}, inputs)
	check(t, err)
	for id, resource := range deployed.Resources {
		values[id] = resource.PhysicalID
		if resource.Type == stack.BucketType {
			values[id+".Arn"] = "arn:aws:s3:::" + resource.PhysicalID
		}
	}
	resolved, err := template.New(root, template.Inputs{Stack: inputs.ARN(), Region: inputs.Region, Values: values})
	check(t, err)
	ownTags := `{"StringEquals": {"aws:ResourceTag/aws:cloudformation:stack-id": "` + inputs.ARN() +
		`", "aws:ResourceTag/aws:cloudformation:logical-id": "` + deployed.Resource + `"}}`
	for _, statement := range statementsIn(t, resolved.Default()) {
		if condition := statement.Get("Condition"); condition != nil && pyvalue.JSON(condition) != ownTags {
			t.Errorf("the instance doesn't meet the condition %s", pyvalue.JSON(condition))
		}
		for _, action := range oneOrMany(statement.Get("Action")) {
			for _, resource := range oneOrMany(statement.Get("Resource")) {
				grants = append(grants, grant{action.Text, resource.Text})
			}
		}
	}
	return grants
}

func statementsIn(t *testing.T, s *template.Scenario) (statements []*document.Node) {
	t.Helper()
	var policies []*document.Node
	for _, id := range s.OfType("AWS::IAM::Policy") {
		policies = append(policies, s.Property(id, "PolicyDocument"))
	}
	for _, id := range s.OfType(template.RoleType) {
		if s.Property(id, "ManagedPolicyArns") != nil {
			t.Errorf("%s has managed policies", id)
		}
		for _, inline := range oneOrMany(s.Property(id, "Policies")) {
			policies = append(policies, inline.Get("PolicyDocument"))
		}
	}
	for _, policy := range policies {
		statements = append(statements, policy.Get("Statement").Items...)
	}
	return statements
}

func oneOrMany(n *document.Node) []*document.Node {
	switch {
	case n == nil:
		return nil
	case n.IsScalar():
		return []*document.Node{n}
	}
	return n.Items
}
