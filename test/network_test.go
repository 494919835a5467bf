package test

import (
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"example.com/cfn-bootstrap/internal/fakeaws"
)

// TestNetworkFaults injects each kind of fault into each server, and expects the boot to succeed. The trials run in
// parallel, since each stall takes a real 60 s.
func TestNetworkFaults(t *testing.T) {
	t.Parallel()
	random := seeded(t)
	var trials sync.WaitGroup
	for _, target := range []string{"imds", "DescribeStackResource", "SignalResource", "object", "proxy", "handle"} {
		for _, fault := range []string{"reset", "stall", "cut", "garbage", "500", "503"} {
			if target == "handle" && slices.Contains([]string{"stall", "cut", "garbage"}, fault) {
				continue // these come with a 200, which is all that a PUT gets
			}
			count := 1 + random.IntN(setting("FAULTS", 2))
			flags := []string{"", "--role " + fakeaws.Role}[random.IntN(2)]
			if fault == "stall" {
				count = 1
			}
			if target == "object" {
				count++ // the first try is only the early one
			}
			trials.Go(func() {
				t.Run(target+"/"+fault, func(t *testing.T) { bootThroughFault(t, target, fault, count, flags) })
			})
		}
	}
	trials.Wait()
}

func bootThroughFault(t *testing.T, target, fault string, count int, flags string) {
	w := newWorld(t)
	w.Serve("s3://private/object", fakeaws.Content{Body: []byte("whole")})
	files := object{filepath.Join(w.dir, "f"): object{"source": "s3://private/object"}}
	w.SetMetadata("Web", marshal(t, initOf(object{"files": files})))
	w.InjectFault(target, fault, count)
	boot := fmt.Sprintf("cfn-init --signal %s %s; cfn-signal '%s'", stackFlags, flags, fakeaws.HandleURL("h"))
	w.expect("{ "+boot+"; } >said 2>&1 || cat said; cat f", "whole")
	if signals := w.Signals(); len(signals) != 2 || signals[0][:11] != "Web SUCCESS" {
		t.Errorf("signals: %q", signals)
	}
}
