package metadata

import (
	"strings"
	"testing"

	"example.com/cfn-bootstrap/initconfig/document"
)

const sample = `
AWS::CloudFormation::Authentication: {s3: {type: S3, roleName: role, buckets: [b]}}
AWS::CloudFormation::Init:
  configSets: {default: [a, b]}
  a: {commands: {x: {command: one, ignoreErrors: true}}}
  b: {commands: {x: {command: two}}}
  unselected: {commands: {x: {command: three}}}
Other: value`

func idOf(t *testing.T, text string) string {
	t.Helper()
	root, err := document.Parse("m.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return RevisionOf(root, []string{"default"}).ID
}

// Hosts store revisions, so a release that computed them differently would make every host run again.
func TestARevisionNeverChanges(t *testing.T) {
	if got, want := idOf(t, sample), "b8bee9950be8"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestWhatIsPartOfARevision(t *testing.T) {
	for edit, matters := range map[[2]string]bool{
		{"one", "uno"}: true, {"[a, b]", "[b, a]"}: true, {"[a, b]", "[a, b, a]"}: true, {": role", ": other"}: true,
		{"three", "tres"}: false, {"value", "another"}: false, {"true", `"true"`}: false,
		{"command: one, ignoreErrors: true", "ignoreErrors: true, command: one"}: false,
	} {
		if differs := idOf(t, strings.Replace(sample, edit[0], edit[1], 1)) != idOf(t, sample); differs != matters {
			t.Errorf("from %s to %s, the revision differs: %v", edit[0], edit[1], differs)
		}
	}
	broken := strings.Replace(sample, "[a, b]", "[a, missing]", 1)
	if idOf(t, broken) == idOf(t, strings.Replace(broken, "missing", "also-missing", 1)) {
		t.Error("two versions of invalid Metadata have one revision")
	}
}
