//go:build unix

package rehearse

import (
	"testing"

	"example.com/cfn-bootstrap/internal/app/rehearse/event"
	"example.com/cfn-bootstrap/internal/app/rehearse/stack"
	"example.com/cfn-bootstrap/internal/fakeaws"
)

func TestJudgeBoot(t *testing.T) {
	signal := func(resource, status, id string) event.Event {
		return event.Event{Signal: &fakeaws.Signal{Resource: resource, Status: status, UniqueID: id}}
	}
	success := signal("Web", "SUCCESS", "a")
	failure := signal("Web", "FAILURE", "a")
	failed := event.Event{Run: &event.Run{Key: "k", Failure: &event.Failure{}}}
	script := event.Event{Script: &event.Failure{}}
	skipped := event.Event{Skipped: "cloud-config"}
	for name, c := range map[string]struct {
		count  int
		events []event.Event
		want   Verdict
	}{
		"the first signal counts":           {1, []event.Event{failure, success}, Failure},
		"a failure comes too late":          {1, []event.Event{success, failure}, Broken},
		"one id counts once":                {2, []event.Event{success, success}, NoSignal},
		"two ids":                           {2, []event.Event{success, signal("Web", "SUCCESS", "b")}, Success},
		"another resource is signalled":     {1, []event.Event{signal("Other", "SUCCESS", "a")}, NoSignal},
		"a second try succeeds":             {1, []event.Event{failed, {Run: &event.Run{Key: "k"}}, success}, Success},
		"other work succeeds":               {1, []event.Event{failed, {Run: &event.Run{Key: "j"}}, success}, Broken},
		"the script fails after its signal": {1, []event.Event{success, script}, Success},
		"the script fails unheard":          {0, []event.Event{script}, Broken},
		"the launch is abandoned":           {0, []event.Event{signal("", "ABANDON", "")}, Broken},
		"cloud-config may have signalled":   {1, []event.Event{skipped}, Unknown},
		"cloud-config may have failed":      {0, []event.Event{skipped}, Unknown},
		"nothing is expected":               {0, nil, Clean},
	} {
		var waits []stack.Wait
		if c.count > 0 {
			waits = []stack.Wait{{Resource: "Web", Count: c.count}}
		}
		seen := newObservation(1, waits)
		for _, e := range c.events {
			seen.add(e)
		}
		if got := seen.judgeBoot(false); got.Verdict != c.want {
			t.Errorf("%s: %s (%s), want %s", name, got.Verdict, got.Summary, c.want)
		}
	}
}
