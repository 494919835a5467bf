//go:build unix

package services

import (
	"strings"
	"testing"

	"github.com/coreos/go-systemd/v22/dbus"
	"github.com/sirupsen/logrus"

	"example.com/cfn-bootstrap/internal/sys/proc"
	"example.com/cfn-bootstrap/internal/sys/systemd"
)

func TestBlocker(t *testing.T) {
	after := map[string][]string{
		"ecs": {"network", "cloud-final.service"}, "target": {"cloud-final.service"}, "agent": {"target"},
		"web": {"db"}, "a": {"b"}, "b": {"a"},
	}
	order := func(unit string) ([]string, []string) {
		if unit == "network" {
			return nil, []string{"cloud-final.service"}
		}
		return after[unit], nil
	}
	const booting = "cloud-final.service/start/running "
	for _, c := range []struct {
		own, jobs, unit string
		blocked         bool
	}{
		{"cloud-final.service", booting + "ecs/start/waiting", "ecs", true},
		{"cloud-final.service", booting + "ecs/reload/waiting", "ecs", true},
		{"cloud-init-main.service", booting + "ecs/start/waiting", "ecs", true},
		{"cloud-final.service", booting + "target/start/waiting agent/start/waiting", "agent", true},
		{"cloud-final.service", "cloud-final.service/stop/running network/stop/waiting", "network", true},
		{"cloud-final.service", booting + "ecs/stop/waiting", "ecs", false},
		{"cloud-final.service", booting + "ecs/start/running", "ecs", false},
		{"cloud-final.service", booting + "agent/start/waiting", "agent", false},
		{"cloud-final.service", booting + "db/start/running web/start/waiting", "web", false},
		{"cloud-final.service", booting + "a/start/waiting b/start/waiting", "a", false},
		{"cloud-final.service", "network/start/running ecs/start/waiting", "ecs", false},
		{"sshd.service", booting + "ecs/start/waiting", "ecs", false},
	} {
		queue := jobQueue{order: order}
		for job := range strings.FieldsSeq(c.jobs) {
			parts := strings.Split(job, "/")
			queue.jobs = append(queue.jobs, dbus.JobStatus{Unit: parts[0], JobType: parts[1], Status: parts[2]})
		}
		if got := queue.blocker(c.unit, unitsWaitingFor(c.own)); (got != "") != c.blocked {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestStatusOfProperties(t *testing.T) {
	for _, c := range []struct {
		properties systemd.Properties
		want       Status
	}{
		{
			systemd.Properties{"ActiveState": "active", "InvocationID": []byte{0xab}, "Job": []any{uint32(0), "/"}},
			Status{Running: true, Invocation: "ab"},
		},
		{
			systemd.Properties{"ActiveState": "reloading", "ActiveEnterTimestampMonotonic": uint64(9)},
			Status{Running: true, Changing: true, Invocation: "0-9"},
		},
		{
			systemd.Properties{"ActiveState": "inactive", "Job": []any{uint32(7), "/job/7"}},
			Status{Stopped: true, Changing: true},
		},
		{systemd.Properties{"ActiveState": "activating"}, Status{Changing: true}},
		{systemd.Properties{"ActiveState": "failed"}, Status{Stopped: true}},
	} {
		if got := parseUnit(c.properties).status(); got != c.want {
			t.Errorf("%v: got %+v", c.properties, got)
		}
	}
}

// The properties are those that systemd 219 gives.
func TestBootStatusUnderOldSystemd(t *testing.T) {
	etc := t.TempDir()
	writeScripts(t, etc, map[string]string{
		"init.d/on": "", "rc3.d/S80on": "", "init.d/off": "",
		"systemctl": "#!/bin/sh\ncase $3 in job@on.service) echo enabled ;; *) echo disabled; exit 1 ;; esac\n",
	})
	t.Setenv("PATH", etc)
	runner := &proc.Runner{Log: logrus.New()}
	manager := systemdManager{runner: runner, scripts: initScripts{runner: runner, etc: etc}}
	for _, c := range []struct {
		id, state, source string
		want              bool
	}{
		{"on.service", "bad", "/etc/rc.d/init.d/on", true},
		{"off.service", "bad", "/etc/rc.d/init.d/off", false},
		{"job@on.service", "disabled", "", true},
		{"job@off.service", "enabled", "", false},
	} {
		u := parseUnit(systemd.Properties{"Id": c.id, "UnitFileState": c.state, "SourcePath": c.source})
		enabled, disabled, err := manager.bootStatus(t.Context(), u)
		if err != nil || enabled != c.want || disabled == c.want {
			t.Errorf("%+v: enabled %v, disabled %v, %v", c, enabled, disabled, err)
		}
	}
}
