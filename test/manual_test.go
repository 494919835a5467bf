package test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"example.com/cfn-bootstrap/internal/fakeaws"
)

func manualPages(t *testing.T) []string {
	t.Helper()
	top, err := filepath.Glob("../docs/*.md")
	check(t, err)
	below, err := filepath.Glob("../docs/*/*.md")
	check(t, err)
	return slices.Concat(top, below, []string{"../README.md", "../cdk/README.md", "../CHANGELOG.md"})
}

// TestManualScripts runs each of the manual's blocks of shell, on a host of its own.
func TestManualScripts(t *testing.T) {
	t.Parallel()
	block := regexp.MustCompile("(?s)```(?:bash|sh)\n(.*?)```")
	// Building has tests of its own, podman needs a registry, and three dots are no command.
	notHere := regexp.MustCompile(`\b(make|go run|podman) |\.\.\.`)
	for _, page := range manualPages(t) {
		text, err := os.ReadFile(page)
		check(t, err)
		for i, match := range block.FindAllStringSubmatch(string(text), -1) {
			if script := match[1]; !notHere.MatchString(script) {
				t.Run(fmt.Sprint(filepath.Base(page), "-", i+1), func(t *testing.T) {
					onHost(t, true, func(t *testing.T) { runManualScript(t, script) })
				})
			}
		}
	}
}

func runManualScript(t *testing.T, script string) {
	const metadata = `{"AWS::CloudFormation::Init": {"config": {"files": {"/srv/a": {"content": "applied"}}}}}`
	w := newWorld(t)
	for _, resource := range []string{"Web", "WebServer", "LaunchTemplate", "Group"} {
		w.SetMetadata(resource, metadata)
	}
	w.Change(func(c *fakeaws.Config) {
		c.LifecycleStates = []string{"Pending:Wait"}
		c.Tags = map[string]string{"aws:cloudformation:stack-name": "demo", "aws:cloudformation:logical-id": "Group"}
	})
	program, err := os.ReadFile(filepath.Join(os.Getenv(binVariable), "cfn-bootstrap"))
	check(t, err)
	checksum := fmt.Sprintf("%x", sha256.Sum256(program))
	w.Serve("s3://my-bucket/cfn-bootstrap/"+checksum, fakeaws.Content{Body: program})
	w.sh("echo 127.0.0.1 s3.us-east-1.amazonaws.com >>/etc/hosts") // other tests give this name to MinIO or moto
	w.Serve("localhost/", fakeaws.Content{})
	w.Serve("localhost/health", fakeaws.Content{})
	prelude := "CHECKSUM=" + checksum + "\n"
	if strings.Contains(script, "install_cfn_bootstrap") {
		functions, err := os.ReadFile("../cdk/install.sh") // the manual has the reader paste these in
		check(t, err)
		prelude += string(functions)
	} else {
		w.sh("cfn-bootstrap install")
	}
	w.sh("cp -r $REPO/examples .; cp examples/web-server.yaml stack.yaml; systemd-run --unit nginx sleep infinity")

	w.sh(prelude + script)
	if strings.Contains(script, "cfn-init ") {
		w.expect("cfn-bootstrap status >/dev/null; cat /srv/a", "applied")
	}
	if signals := strings.Contains(script, "-signal"); signals != (len(w.Signals()) > 0) {
		t.Errorf("the signals are %q after:\n%s", w.Signals(), script)
	}
}

func TestManualLinks(t *testing.T) {
	t.Parallel()
	link := regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`)
	for _, page := range manualPages(t) {
		text, err := os.ReadFile(page)
		check(t, err)
		for _, match := range link.FindAllStringSubmatch(string(text), -1) {
			target, anchor := page, match[2]
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(page), match[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if anchor != "" && !slices.Contains(anchors(t, target), anchor) {
				t.Errorf("%s: %s has no heading for #%s", page, target, anchor)
			}
		}
	}
}

// anchors returns a page's headings as GitHub spells them in links.
func anchors(t *testing.T, page string) (all []string) {
	t.Helper()
	text, err := os.ReadFile(page)
	check(t, err)
	punctuation := regexp.MustCompile(`[^\w -]`)
	for _, match := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(string(text), -1) {
		words := punctuation.ReplaceAllString(strings.ToLower(match[1]), "")
		all = append(all, strings.ReplaceAll(words, " ", "-"))
	}
	return all
}
