package systemd

import (
	"testing"

	"github.com/prometheus/procfs"
)

func TestSystemdCgroupPath(t *testing.T) {
	groups := []procfs.Cgroup{
		{HierarchyID: 2, Controllers: []string{"cpu"}, Path: "/cpu"},
		{HierarchyID: 1, Controllers: []string{"name=systemd"}, Path: "/named"},
		{HierarchyID: 0, Path: "/unified"},
	}
	for unified, want := range map[bool]string{true: "/unified", false: "/named"} {
		if got := systemdCgroupPath(groups, unified); got != want {
			t.Errorf("unified %v: got %q, want %q", unified, got, want)
		}
	}
}

func TestServiceIn(t *testing.T) {
	for cgroup, want := range map[string]string{
		"/system.slice/cfn-hup.service":                                     "cfn-hup.service",
		"/system.slice/system-job.slice/job@1.service/child":                "job@1.service",
		"/system.slice/_cpu.service":                                        "cpu.service",
		"/user.slice/user-0.slice/user@0.service/app.slice/cfn-hup.service": "user@0.service",
		"/user.slice/user-0.slice/session-1.scope":                          "",
		"/system.slice/docker-1.scope/system.slice/inner.service":           "",
		"/": "",
	} {
		if got := serviceIn(cgroup); got != want {
			t.Errorf("%s is in %q, want %q", cgroup, got, want)
		}
	}
}
