package undo

import (
	"testing"

	"example.com/cfn-bootstrap/internal/state/journal"
	"example.com/cfn-bootstrap/services"
)

func TestRevival(t *testing.T) {
	up := journal.ServiceState{Name: "s", Running: true, Invocation: "first"}
	dependent := journal.ServiceState{Name: "s", Running: true, Invocation: "first", Dependent: true}
	stopped := journal.ServiceState{Name: "s", Stopped: true}
	running := func(invocation string) services.Status { return services.Status{Running: true, Invocation: invocation} }
	down := services.Status{Stopped: true}
	for name, c := range map[string]struct {
		before     journal.ServiceState
		acted      services.Action
		found, now services.Status
		want       services.Action
	}{
		"untouched":                     {up, "", running("first"), running("first"), ""},
		"reloaded by the run":           {up, services.Reload, running("first"), running("first"), services.Reload},
		"restarted by the run":          {up, services.Restart, running("second"), running("second"), services.Restart},
		"restarted by a command":        {up, "", running("second"), running("second"), services.Restart},
		"killed by the bad file":        {up, "", down, down, services.Restart},
		"just restarted by another":     {up, services.Restart, running("second"), running("third"), ""},
		"a dependent that has stopped":  {dependent, "", down, down, services.Start},
		"a dependent that has followed": {dependent, "", running("second"), running("second"), ""},
		"stopped before":                {stopped, services.Start, down, down, ""},
		"crashing before, untouched":    {journal.ServiceState{Name: "s"}, "", down, down, ""},
	} {
		records := []journal.Record{{Services: []journal.ServiceState{c.before}}}
		if c.acted != "" {
			acted := journal.Service{Name: "s", Actions: []string{string(c.acted)}}
			records = append(records, journal.Record{Service: &acted})
		}
		action, due := servicesToRestore(records)[0].revival(c.found, c.now, true)
		if due != (c.want != "") || due && action != c.want {
			t.Errorf("%s: got %q, due: %v; want %q", name, action, due, c.want)
		}
	}
}

func TestVersion1HasTheStateOnlyInItsActions(t *testing.T) {
	all := servicesToRestore([]journal.Record{
		{Service: &journal.Service{Name: "new", Actions: []string{"enable", "start"}}},
		{Service: &journal.Service{Name: "old", WasRunning: true, Actions: []string{"disable", "stop"}}},
		{Service: &journal.Service{Name: "new", WasRunning: true, Actions: []string{"disable"}}},
	})
	want := []journal.ServiceState{
		{Name: "new", Stopped: true, Disabled: true}, {Name: "old", Running: true, Enabled: true},
	}
	if len(all) != 2 || all[0].ServiceState != want[0] || all[1].ServiceState != want[1] {
		t.Errorf("got %+v and %+v", all[0], all[len(all)-1])
	}
}
