package initconfig_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/initconfig/pyvalue"
)

// TestSchemaAgreesWithParser tries many values at every key. The schema must accept exactly the values for which the
// parser reports no problem.
func TestSchemaAgreesWithParser(t *testing.T) {
	schema, err := jsonschema.NewCompiler().Compile("init.schema.json")
	if err != nil {
		t.Fatal(err)
	}
	places := map[string]string{
		"{%s}":                               "packages groups users sources files commands services",
		"{packages: {%s}}":                   "rpm apt yum zypper python rubygems",
		"{packages: {yum: {%s}}}":            "nginx -y",
		"{groups: {g: {%s}}}":                "gid",
		"{users: {u: {%s}}}":                 "uid groups homeDir",
		"{files: {/f: {content: aGk=, %s}}}": "encoding context authentication mode owner group",
		"{files: {/f: {%s}}}":                "content source",
		"{commands: {c: {%s}}}":              "command defaults",
		"{commands: {c: {command: x, %s}}}":  "test undo env cwd runas ignoreErrors waitAfterCompletion",
		"{services: {%s}}":                   "systemd sysvinit",
		"{services: {systemd: {s: {%s}}}}":   "enabled ensureRunning files sources commands users groups packages",

		"{services: {systemd: {s: {packages: {%s}}}}}": "yum",
	}
	values := []string{
		"word", "'644'", "1", "true", "base64", "'https://x/y'", "[a]", "[[a]]", "{a: [[b]]}", "{/a: 1}",
	}
	var covered []string
	for place, list := range places {
		keys := strings.Fields(list)
		covered = append(covered, keys...)
		for _, key := range append(keys, "bogus") {
			for _, value := range values {
				text := fmt.Sprintf(place, key+": "+value)
				if text == "{sources: {/a: 1}}" {
					continue // the parser accepts 1 as a path, but the schema is right to call it a mistake
				}
				n := metadata(t, "{config: "+text+"}")
				_, problems := initconfig.Parse(n).Select("default")
				template := `{"Resources": {"R": {"Metadata": ` + pyvalue.JSON(n) + "}}}"
				for _, instance := range []string{pyvalue.JSON(n), pyvalue.JSON(n.Get(initconfig.InitKey)), template} {
					parsed, _ := jsonschema.UnmarshalJSON(strings.NewReader(instance))
					if err := schema.Validate(parsed); (err == nil) != (len(problems) == 0) {
						t.Errorf("%s: the schema takes it: %v; the parser says %v", text, err == nil, problems)
						break
					}
				}
			}
		}
	}

	// A key that is added to the parser must be added above, and so to the schema and the reference.
	var reference []byte
	for _, page := range []string{"metadata.md", "downloads.md"} {
		text, err := os.ReadFile("../docs/reference/" + page)
		if err != nil {
			t.Fatal(err)
		}
		reference = append(reference, text...)
	}
	sources, _ := filepath.Glob("*.go")
	for _, source := range sources {
		code, _ := os.ReadFile(source)
		for _, call := range regexp.MustCompile(`v\.record\("(.*)"\)`).FindAllStringSubmatch(string(code), -1) {
			for key := range strings.SplitSeq(call[1], `", "`) {
				tested := source == "authentication.go" || slices.Contains(covered, key)
				if !tested || !strings.Contains(string(reference), "`"+key+"`") {
					t.Errorf("%s reads the key %s, which this test or the reference lacks", source, key)
				}
			}
		}
	}
}
