package test

import (
	"encoding/json"
	"os"
	"slices"
	"testing"

	"example.com/cfn-bootstrap/internal/fakeaws"
)

func TestGatedUpdateExample(t *testing.T) { onHost(t, true, gatedUpdateExample) }

func gatedUpdateExample(t *testing.T) {
	const site = "/etc/nginx/default.d/site.conf"
	check(t, os.WriteFile("/usr/local/bin/nginx", []byte("#!/bin/sh\ngrep -q ';$' "+site+"\n"), 0o755))
	h := bootExample(t, "testdata/gated-update.yaml", "WebServer")
	update := func(release, handle, directives, wantInLog string, wantSignals ...string) {
		t.Helper()
		h.sh(": >/var/log/cfn-init.log")
		h.deploy(map[string]string{"Release": release, "Handle" + release: handle, "Directives": directives})
		h.sh("systemctl kill --kill-whom=main --signal=HUP cfn-hup") // rather than wait for its poll
		h.eventually("grep -q '" + wantInLog + "' /var/log/cfn-init.log")
		h.eventually(`[[ $(cfn-hup --status) != *"Init: running"* ]]`)
		var got []string
		for _, signal := range h.Signals() {
			var body struct{ Status string }
			check(t, json.Unmarshal([]byte(signal), &body))
			got = append(got, body.Status)
		}
		if !slices.Equal(got, wantSignals) {
			t.Fatalf("the signals are %q, want %q", got, wantSignals)
		}
	}

	update("2", fakeaws.HandleURL("2"), "gzip off", "rolled back", "SUCCESS", "FAILURE")
	h.expect("cat "+site+"; echo; systemctl is-active nginx", "gzip on;\nactive")

	// The stack's rollback brings the old Metadata back, whose handle has long expired.
	update("1", fakeaws.ExpiredHandleURL("h"), "gzip on;", "nobody is waiting", "SUCCESS", "FAILURE")
	h.sh("cfn-bootstrap status")

	update("3", fakeaws.HandleURL("3"), "gzip off;", "Build complete", "SUCCESS", "FAILURE", "SUCCESS")
	h.expect("cat "+site, "gzip off;")
}
