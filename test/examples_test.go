package test

import (
	"encoding/json"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/initconfig/pyvalue"
	"example.com/cfn-bootstrap/internal/fakeaws"
	"example.com/cfn-bootstrap/internal/format/template"
)

// exampleHost is a test host that has booted from an example.
type exampleHost struct {
	*world
	path, resource string
}

// bootExample runs an example's own UserData against its own Metadata.
func bootExample(t *testing.T, path, resource string) exampleHost {
	t.Helper()
	h := exampleHost{newWorld(t), path, resource}
	stack := h.deploy(map[string]string{"Handle": fakeaws.HandleURL("h"), "Handle1": fakeaws.HandleURL("h")})
	h.boot(h.prepare(resource, stack))
	return h
}

// prepare installs what an image would have, and returns the UserData of an instance or a launch template.
func (h exampleHost) prepare(launcher string, stack *template.Template) string {
	h.t.Helper()
	boot, _ := stack.Boot(launcher)

	// The stand-in has port 80, so it answers for this nginx.
	h.Serve("localhost/", fakeaws.Content{})
	h.sh(`cfn-bootstrap install; units=tree/usr/lib/systemd/system; mkdir -p $units
		printf '[Service]\nExecStart=/bin/sleep infinity\n[Install]\nWantedBy=multi-user.target\n' >$units/nginx.service
		TREE=tree mkpackage nginx 1.0; publish`)
	return boot.UserData.Text.Text
}

func (h exampleHost) boot(userData string) {
	h.t.Helper()
	h.sh(userData)
	h.sh("cfn-bootstrap status")
}

// deploy has the stand-in serve the example's Metadata for these values, as a stack's creation or update would.
func (h exampleHost) deploy(values map[string]string) *template.Template {
	h.t.Helper()
	data, err := os.ReadFile(h.path)
	check(h.t, err)
	root, err := document.Parse(h.path, data)
	check(h.t, err)
	stack, err := template.New(root, template.Inputs{Stack: fakeaws.Stack, Region: "us-east-1", Values: values})
	check(h.t, err)
	metadata, _ := stack.Metadata(h.resource)
	h.SetMetadata(h.resource, pyvalue.JSON(metadata))
	return stack
}

func (h exampleHost) expectOnlySignal(want string) {
	h.t.Helper()
	if got := h.Signals(); !slices.Equal(got, []string{want}) {
		h.t.Errorf("the signals are %q, want only %q", got, want)
	}
}

const nginxPage = "/usr/share/nginx/html/index.html"

func (h exampleHost) expectNginx(page string) {
	h.t.Helper()
	h.expect("rpm -q nginx", "nginx-1.0-1.noarch")
	h.expect("systemctl is-enabled nginx; systemctl is-active nginx", "enabled\nactive")
	h.expect("stat -c '%a %U' "+nginxPage+"; cat "+nginxPage, "644 root\n"+page)
	if !slices.ContainsFunc(h.Requests(), func(line string) bool { return strings.Contains(line, "localhost/") }) {
		h.t.Errorf("the health check never asked for the page: %q", h.Requests())
	}
}

func TestExamplesBoot(t *testing.T) {
	t.Parallel()
	t.Run("web-server", func(t *testing.T) { onHost(t, true, webServerExample) })
	t.Run("scale-out", func(t *testing.T) { onHost(t, true, scaleOutExample) })
	t.Run("wait-condition", func(t *testing.T) { onHost(t, true, waitConditionExample) })
}

func webServerExample(t *testing.T) {
	h := bootExample(t, "../examples/web-server.yaml", "WebServer")
	h.expectNginx("<h1>Hello</h1>")
	h.expect("stat -c '%a %U' /etc/cfn/cfn-hup.conf /etc/cfn/hooks.d/reapply.conf", "400 root\n400 root")
	h.expect("systemctl is-enabled cfn-hup; systemctl is-active cfn-hup", "enabled\nactive")

	const mainPIDs = "systemctl show -P MainPID nginx cfn-hup"
	before := h.sh(mainPIDs)
	h.deploy(map[string]string{"Greeting": "Updated"})
	h.sh("systemctl kill --kill-whom=main --signal=HUP cfn-hup") // rather than wait five minutes for its poll
	h.eventually("grep -q Updated " + nginxPage + " && grep -c 'Build complete' /var/log/cfn-init.log | grep -qx 2")
	h.expectNginx("<h1>Updated</h1>")
	h.expect(mainPIDs, before)
	h.sh("cfn-bootstrap status")
	h.expectOnlySignal("WebServer SUCCESS from " + fakeaws.InstanceID + " by identity")
}

func scaleOutExample(t *testing.T) {
	const (
		arn  = "arn:aws:secretsmanager:us-east-1:123456789012:secret:ApiKey-a1B2c3"
		key  = "k3y0fTheApi"
		conf = "/etc/nginx/default.d/api.conf"
		from = " from " + fakeaws.InstanceID + " by identity"
	)
	h := exampleHost{newWorld(t), "testdata/scale-out.yaml", "Group"}
	h.PutSecret(arn, key)
	h.Change(func(c *fakeaws.Config) {
		c.LifecycleStates = []string{"Pending:Wait"}
		c.Tags = map[string]string{"aws:cloudformation:stack-name": "demo", "aws:cloudformation:logical-id": "Group"}
	})
	stack := h.deploy(map[string]string{"ApiKey": arn, "Reports": "reports"})
	userData := h.prepare("LaunchTemplate", stack)
	h.boot(userData)
	h.expectNginx("<h1>Ready</h1>")
	h.expect("stat -c '%a %U' "+conf+`; grep -o '".*"' `+conf, "600 root\n\""+key+`"`)

	// The next boot meets an nginx that quotes its configuration as it fails.
	h.sh(`systemctl stop nginx; cd /etc/systemd/system; mkdir nginx.service.d
		printf '[Service]\nExecStartPre=/bin/cat ` + conf + `\nExecStartPre=/bin/false\n' >nginx.service.d/fail.conf
		systemctl daemon-reload`)
	output, status := h.try(userData)
	reports := slices.Collect(maps.Values(h.Stored("logs://reports/")))
	if status != 1 || len(reports) != 1 {
		t.Fatalf("exit status %d, and %d reports: %s", status, len(reports), output)
	}
	logs := h.sh("cat /var/log/cfn-init*.log /var/lib/cfn-init/last-run.json")
	for _, text := range []string{output, string(reports[0]), logs} {
		if strings.Contains(text, key) || !strings.Contains(text, `!= "****"`) {
			t.Errorf("the key is not masked in:\n%s", text)
		}
	}
	want := []string{
		"launch CONTINUE by role", "Group SUCCESS" + from,
		"Group FAILURE" + from, "launch ABANDON by role", "Unhealthy grace=false by role",
	}
	if got := h.Signals(); !slices.Equal(got, want) {
		t.Errorf("the signals are %q, want %q", got, want)
	}
}

func waitConditionExample(t *testing.T) {
	h := bootExample(t, "../examples/wait-condition.yaml", "Worker")
	id := h.sh("grep -xE '[0-9a-f-]{36}' /etc/worker-id")
	signals := h.Signals()
	if len(signals) != 1 {
		t.Fatalf("signals: %q", signals)
	}
	var got map[string]string
	check(t, json.Unmarshal([]byte(signals[0]), &got))
	if got["Status"] != "SUCCESS" || got["Data"] != id || got["UniqueId"] != fakeaws.InstanceID {
		t.Errorf("the signal is %s, for the id %s", signals[0], id)
	}
	h.expect("cfn-init --stack demo --resource Worker; cat /etc/worker-id", id)
}

func TestImageBuilderExample(t *testing.T) {
	onHost(t, false, func(t *testing.T) {
		w := newWorld(t)
		data, err := os.ReadFile("../examples/ami/image-builder.yaml")
		check(t, err)
		component, err := document.Parse("component", data)
		check(t, err)
		sum := w.sh("install -m 644 $BIN/cfn-bootstrap /root; sha256sum </root/cfn-bootstrap | cut -c-64")
		var script []string
		for _, phase := range component.Get("phases").Items {
			for _, step := range phase.Get("steps").Items {
				if commands := step.Get("inputs").Get("commands"); commands != nil {
					for _, command := range commands.Items {
						script = append(script, strings.ReplaceAll(command.Text, "{{ Sha256 }}", sum))
					}
				}
			}
		}
		if output := w.sh(strings.Join(script, "\n")); !strings.HasSuffix(output, "(cfn-bootstrap)") {
			t.Errorf("the component said:\n%s", output)
		}
	})
}
