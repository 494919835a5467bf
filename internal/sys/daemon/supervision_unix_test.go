//go:build unix

package daemon

import (
	"os"
	"testing"
	"time"
)

func TestEndsWith(t *testing.T) {
	for script, want := range map[string]bool{
		"#!/bin/sh\nexport A=1\nmkdir -p /var/log/cfn-hup\n/opt/aws/bin/cfn-hup -v\n":   true,
		"cfn-hup --check && cfn-hup 2>&1 | logger; status=$?; echo ended; exit $status": true,
		`sudo -u root "/usr/bin/cfn-hup"`:                                               true,
		"cfn-hup; touch /booted":                                                        false,
		"cfn-hup\nexec my-app":                                                          false,
		"cfn-hup; setup; cfn-hup --status":                                              false,
		"trap 'cfn-signal -e $?' EXIT; cfn-init; cfn-hup":                               false,
		"while :; do cfn-hup --no-daemon; sleep 60; done":                               false,
		"systemctl enable cfn-hup # and then run cfn-hup":                               false,
		"cfn-hup; fi": false,
	} {
		if got := endsWith(script, "cfn-hup"); got != want {
			t.Errorf("%q: got %v", script, got)
		}
	}
}

func TestSupervisor(t *testing.T) {
	wrapper := t.TempDir() + "/wrapper"
	if err := os.WriteFile(wrapper, []byte("cfn-hup\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	inline := func(script string) caller { return caller{program: "dash", args: []string{"sh", "-ec", script}} }
	script := caller{program: "bash", args: []string{"bash", "-euo", "pipefail", wrapper}}
	python := caller{program: "python3"}
	simple := service{name: "h.service", kind: "simple"}
	named := service{name: "cfn-hup.service", kind: "simple", restart: "always"}
	stays := Supervisor{Unit: "h.service", StayInForeground: true}
	staysNamed := Supervisor{Unit: "cfn-hup.service", StayInForeground: true}
	for name, c := range map[string]struct {
		service service
		// ancestors ends with the process that ExecStart started.
		ancestors []caller
		want      Supervisor
	}{
		"main process":    {simple, nil, stays},
		"forking":         {service{name: "h.service", kind: "forking"}, nil, Supervisor{Unit: "h.service"}},
		"oneshot":         {service{name: "h.service", kind: "oneshot"}, nil, Supervisor{Unit: "h.service"}},
		"wrapper":         {simple, []caller{script}, stays},
		"its subshell":    {simple, []caller{script, script}, stays},
		"nested wrappers": {simple, []caller{script, {program: "flock"}, inline("flock /l " + wrapper)}, stays},
		"boot script":     {simple, []caller{script, inline(wrapper + "; start-app")}, Supervisor{}},
		"UserData":        {simple, []caller{script, python}, Supervisor{}},
		"login shell":     {simple, []caller{{program: "bash", args: []string{"-bash"}}}, Supervisor{}},
		"named for us":    {named, []caller{python}, staysNamed},
		"a hook":          {named, []caller{inline("cfn-hup"), {program: "cfn-bootstrap"}}, Supervisor{}},
		"a loop":          {named, []caller{inline("while :; do cfn-hup; sleep 9; done")}, staysNamed},
		"restarted":       {named, nil, Supervisor{Unit: "cfn-hup.service", StayInForeground: true, Restarts: true}},
		"restarted later": {service{name: "h.service", restart: "always", restartDelay: time.Hour}, nil, stays},
	} {
		lineage := append([]caller{{}}, c.ancestors...)
		c.service.pid = 100
		lineage[len(lineage)-1].pid = c.service.pid
		if got := c.service.supervisor("cfn-hup", lineage); got != c.want {
			t.Errorf("%s: got %+v", name, got)
		}
	}
	named.pid = 100
	if got := named.supervisor("cfn-hup", []caller{{pid: 200}, {pid: 1}}); got != (Supervisor{}) {
		t.Errorf("ExecStartPost: got %+v", got)
	}
}
