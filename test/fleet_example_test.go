package test

import (
	"os"
	"slices"
	"strings"
	"testing"
)

// TestFleetExample rehearses examples/fleet.yaml, whose hosts really fetch the program from its bucket.
func TestFleetExample(t *testing.T) {
	t.Parallel()
	requireCDKTools(t)
	p := project{t, t.TempDir()}
	checksum := p.sh(`cfn-lint $REPO/examples/fleet.yaml
		program=$(command -v cfn-bootstrap); checksum=$(sha256sum <$program | cut -c-64)
		mkdir -p empty releases/cfn-bootstrap; cp $program releases/cfn-bootstrap/$checksum; echo $checksum`)
	path := repository(t) + "/examples/fleet.yaml"
	stack := path + " --parameter Bucket=releases --parameter Checksum=" + checksum + " --secret ApiKey=first-key"
	update := stack + " --s3 releases=releases --update-parameter Release=2 --update-parameter Directives="

	good := p.rehearse("root", update+"'gzip off;' --rotate ApiKey=second-key", askNginx)
	good.expect(t, "SUCCESS SUCCESS CLEAN", "gzip off; 403 200 600 "+checksum)

	bad := p.rehearse("root", update+"nonsense", askNginx)
	bad.expect(t, "SUCCESS FAILURE CLEAN", "gzip on; 200 403 600 "+checksum)
	bad.expectReason(t, "config config, command validate")

	values := map[string]string{"Bucket": "releases", "Checksum": checksum}
	comparePolicy(t, path, "rehearsal", values, slices.Concat(good.RoleCalls, bad.RoleCalls))

	p.rehearse("root", stack+" --s3 releases=empty", "").expectFailedInstall(t, "cannot download https://")
}

// TestCopiesAgree checks that the snippets that users copy are the same as the code that the tests run.
func TestCopiesAgree(t *testing.T) {
	t.Parallel()
	read := func(name string) string {
		text, err := os.ReadFile("../" + name)
		check(t, err)
		return string(text)
	}
	functions := read("cdk/install.sh")
	for _, c := range []struct{ what, original, page string }{
		{"cdk/install.sh", functions, strings.ReplaceAll(read("examples/fleet.yaml"), "\n            ", "\n")},
		{"examples/cdk/app.ts", read("examples/cdk/app.ts"), read("docs/walkthrough.md")},
	} {
		if !strings.Contains(c.page, c.original) {
			t.Errorf("a copy of %s differs from it, in the file that begins %.40q", c.what, c.page)
		}
	}
}
