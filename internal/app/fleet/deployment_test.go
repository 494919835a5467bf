package fleet

import (
	"fmt"
	"testing"
	"time"

	"example.com/cfn-bootstrap/internal/state/revision"
)

func TestConclude(t *testing.T) {
	now := time.Now()
	at := func(id string, status revision.Status) revision.Outcome {
		return revision.Outcome{Instance: "i-1", Revision: id, Status: status}
	}
	failedInTurn := at("new", revision.Failed)
	failedInTurn.InTurn = true
	inTurn := func(left time.Duration) Rollout {
		return Rollout{Turns: map[string]Lease{"i-1": {Until: now.Add(left)}}}
	}
	mended := at("new", revision.Succeeded)
	mended.Rollout = "update"
	silence := &Halt{Instance: "i-1", Silent: true}
	for name, c := range map[string]struct {
		host    revision.Outcome
		rollout Rollout
		want    string
	}{
		"done":                      {at("new", revision.Succeeded), Rollout{}, "finished succeeded"},
		"yet to poll":               {at("old", revision.Succeeded), Rollout{}, "in-progress succeeded"},
		"held before a revert":      {at("new", revision.Held), Rollout{}, "in-progress held"},
		"failed at its first boot":  {at("new", revision.Failed), Rollout{}, "finished failed"},
		"reopened":                  {failedInTurn, Rollout{}, "in-progress failed"},
		"in its turn":               {at("old", revision.Succeeded), inTurn(time.Second), "in-progress updating"},
		"silent, with none waiting": {at("old", revision.Succeeded), inTurn(-time.Second), "halted failed"},
		"mended by hand":            {mended, Rollout{Halt: &Halt{Instance: "i-1"}}, "halted succeeded"},
		"back from its silence": {
			at("new", revision.Succeeded), Rollout{Halt: silence, Succeeded: []string{"i-1"}}, "halted succeeded",
		},
	} {
		d := Deployment{Name: "update", Revision: "new", Hosts: []revision.Outcome{c.host}}
		d.conclude(c.rollout, now)
		if got := fmt.Sprint(d.State, " ", d.Hosts[0].Status); got != c.want {
			t.Errorf("%s: %s, want %s", name, got, c.want)
		}
	}
}
