package test

import (
	"strings"
	"testing"
)

// TestReboots shuts a host down twice under one run: where the run waits for it, and in the middle of a command.
// During the first shutdown, its script goes on to repeat the run's own signal, and to send another.
func TestReboots(t *testing.T) {
	// The stand-in comes up only with each phase.
	const await = "until [ -e /run/go ]; do sleep 0.1; done"
	step := func(name, more string) string { return "echo " + name + " >>/var/steps; " + more }
	config := object{
		"files": object{"/etc/app.conf": object{"content": "new"}},
		"commands": object{
			"a": object{"command": step("a", ""), "waitAfterCompletion": "forever"},
			// An ignored failure that the shutdown causes must not count as the command's own.
			"b": object{"command": step("b", "[ $(grep -c b /var/steps) = 2 ] || sleep 600"), "ignoreErrors": true},
			"c": object{"command": step("c", await)},
		},
		"services": object{"systemd": object{"app": object{"files": []string{"/etc/app.conf"}}}},
	}
	noSignal := func(t *testing.T, w *world) {
		t.Helper()
		if signals := w.Signals(); len(signals) > 0 {
			t.Errorf("signals before the end: %q", signals)
		}
	}
	first := func(t *testing.T) {
		w := newWorld(t)
		w.SetMetadata("Web", marshal(t, initOf(config)))
		w.sh(`mkdir -p /opt/aws; cp -a $BIN /opt/aws/bin
			printf '[Service]\nType=oneshot\nExecStart=/bin/cp /etc/app.conf /var/loaded\n' \
				>/etc/systemd/system/app.service
			systemd-run --working-directory=/ -E AWS_EC2_METADATA_SERVICE_ENDPOINT \
				bash -c 'trap : TERM; /opt/aws/bin/cfn-init --resumable --signal "$@"
					/opt/aws/bin/cfn-signal -e $? "$@"; /opt/aws/bin/cfn-signal "$@" --id other' - ` + stackFlags)
		w.eventually("cfn-bootstrap status | grep 'goes on after a reboot'")
		w.expect("cat /var/steps; systemctl is-enabled cfn-init-resume", "a\nenabled")
		noSignal(t, w)
	}
	second := func(t *testing.T) {
		w := newWorld(t)
		w.eventually("grep b /var/steps")
		noSignal(t, w)
	}
	third := func(t *testing.T) {
		w := newWorld(t)
		w.SetMetadata("Web", "{}")
		w.sh("touch /run/go")
		w.eventually("[ $(systemctl is-enabled cfn-init-resume) = disabled ]")
		w.expect("xargs </var/steps; cat /var/loaded", "a b b c\nnew")
		w.sh("cfn-bootstrap status | grep succeeded; grep 'the host is shutting down' /var/log/cfn-init.log")
		w.expect("grep -c 'Signaling resource' /var/log/cfn-init.log", "2")
		signals := w.Signals()
		if len(signals) != 2 || strings.Count(strings.Join(signals, " "), "SUCCESS") != 2 {
			t.Errorf("the signals are %q", signals)
		}
	}
	onHost(t, true, first, second, third)
}

// TestRebootInARollout reboots a host in a --watch update, while the host has its turn in the rollout.
func TestRebootInARollout(t *testing.T) {
	release := func(w *world, gate string, commands object) {
		metadata := initOf(object{"commands": commands})
		metadata["cfn-bootstrap"] = object{"gate": gate}
		w.SetMetadata("Web", marshal(w.t, metadata))
	}
	update := object{
		"a": object{"command": "echo a >>/var/steps", "waitAfterCompletion": "forever"},
		"b": object{"command": "until [ -e /run/go ]; do sleep 0.1; done; echo b >>/var/steps"},
	}
	before := func(t *testing.T) {
		w := newWorld(t)
		release(w, "First", object{})
		w.sh(`mkdir -p /opt/aws; cp -a $BIN /opt/aws/bin
			/opt/aws/bin/cfn-init --watch=1s --watch-resumable --gate --fleet s3://private/fleet/ ` + stackFlags)
		release(w, "Second", update)
		w.eventually("grep 'waiting for the reboot' /var/log/cfn-init.log")
		w.sh("cfn-bootstrap fleet s3://private/fleet/ | grep '1  updating'")
	}
	after := func(t *testing.T) {
		w := newWorld(t)
		release(w, "Second", update)
		w.sh("touch /run/go")
		w.eventually("cfn-bootstrap fleet s3://private/fleet/ | grep 'finished; 1 of 1'")
		w.eventually("cfn-bootstrap status | grep 'Init: unchanged'")
		w.expect("xargs </var/steps", "a b")
		// The shutdown did not have to wait for cfn-hup, and cfn-hup did not count the run as a failure.
		w.expect("grep -c 'Shutting down cfn-hup' /var/log/cfn-hup.log", "1")
		w.expect("grep -c ']: the action' /var/log/cfn-hup.log || true", "0")
		if signals := w.Signals(); len(signals) != 1 || !strings.HasPrefix(signals[0], "Second SUCCESS") {
			t.Errorf("the signals are %q", signals)
		}
	}
	onHost(t, true, before, after)
}
