//go:build unix

package rehearse

import (
	"strings"
	"testing"

	"example.com/cfn-bootstrap/internal/app/rehearse/event"
	"example.com/cfn-bootstrap/internal/app/rehearse/stack"
	"example.com/cfn-bootstrap/internal/fakeaws"
	"example.com/cfn-bootstrap/internal/text/awsname"
)

func finderOnDebian(amiSystem string) *lackFinder {
	f := &lackFinder{stack: &stack.Stack{Instance: stack.Instance{Image: awsname.StockImage{System: amiSystem}}}}
	f.setHost(event.Host{Name: "Debian 12", System: awsname.Debian, Version: "12", Manager: "apt"})
	return f
}

func TestJudgeBoot(t *testing.T) {
	signal := func(resource, status, id string) event.Event {
		return event.Event{Signal: &fakeaws.Signal{Resource: resource, Status: status, UniqueID: id}}
	}
	output := func(line string) event.Event { return event.Event{Output: &line} }
	success := signal("Web", "SUCCESS", "a")
	failure := signal("Web", "FAILURE", "a")
	failed := event.Event{Run: &event.Run{Key: "k", Failure: &event.Failure{}}}
	// Judging puts the output into a script's failure, so no two cases may share one.
	script := func() event.Event { return event.Event{Script: &event.Failure{}} }
	skipped := event.Event{Skipped: "cloud-config"}
	ran := event.Event{Ran: true}
	offline := event.Event{Unreached: "example.test"}
	noSwap := output("swapon: /swap: swapon failed: Operation not permitted")
	noHelpers := output("No match for argument: aws-cfn-bootstrap")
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
		"the script fails after its signal": {1, []event.Event{success, script()}, Success},
		"the script fails unheard":          {0, []event.Event{script()}, Broken},
		"the launch is abandoned":           {0, []event.Event{signal("", "ABANDON", "")}, Broken},
		"cloud-config may have signalled":   {1, []event.Event{skipped}, Unknown},
		"cloud-config may have failed":      {1, []event.Event{skipped, success}, Unknown},
		"nothing is expected":               {0, []event.Event{ran}, Clean},
		"another part fails":                {1, []event.Event{{Part: &event.Failure{}}, success}, Broken},
		"nothing ran":                       {0, nil, NotApplied},
		"a failure without the network":     {1, []event.Event{offline, failure}, Unknown},
		"a success without the network":     {1, []event.Event{offline, success}, Unknown},
		"a failure without a kernel":        {1, []event.Event{noSwap, failure}, Unknown},
		"a success without a kernel":        {1, []event.Event{noSwap, success}, Success},
		"AWS's package ends the script":     {1, []event.Event{noHelpers, script()}, Unknown},
		"AWS's package is done without":     {1, []event.Event{noHelpers, failed, failure}, Failure},
	} {
		var waits []stack.Wait
		if c.count > 0 {
			waits = []stack.Wait{{Resource: "Web", Count: c.count, Instances: 1}}
		}
		seen := newObservation(1, waits)
		finder := finderOnDebian("")
		for _, e := range c.events {
			seen.add(e)
			seen.addLacks(finder.inEvent(e)...)
		}
		if got := seen.judgeBoot(false); got.Verdict != c.want {
			t.Errorf("%s: %s (%s), want %s", name, got.Verdict, got.Summary, c.want)
		}
	}
}

func TestLacksInOutput(t *testing.T) {
	for line, want := range map[string]struct{ onSame, onForeign string }{
		"E: Unable to locate package ngnix":                        {"", "the package ngnix"},
		"No match for argument: httpd":                             {"", "the package httpd"},
		"/bin/sh: 1: frobnicate: not found":                        {"", "the program frobnicate"},
		"part-001: line 3: aws: command not found":                 {"the program aws", "the program aws"},
		"chown: invalid user: 'ec2-user:ec2-user'":                 {"the account ec2-user", "the account ec2-user"},
		"Failed to start app.service: Unit app.service not found.": {"", "the service app"},
		"line 2: /etc/ecs/ecs.config: No such file or directory":   {"", "/etc/ecs/ecs.config"},
		"cat: /srv/app/conf: No such file or directory":            {},
		"curl: (7) Failed to connect to localhost port 80":         {},
		"+ echo aws: command not found":                            {},
		"/bin/sh: 1: /opt/app/rnu.sh: not found":                   {},
		"no such table":                                            {},
	} {
		for system, want := range map[string]string{awsname.Debian: want.onSame, awsname.AmazonLinux: want.onForeign} {
			var got []string
			for _, lack := range finderOnDebian(system).inLine(line) {
				got = append(got, lack.What)
			}
			if strings.Join(got, ", ") != want {
				t.Errorf("%q for an AMI of %s: %q, want %q", line, system, got, want)
			}
		}
	}
}

func TestTheAMIChoosesTheImage(t *testing.T) {
	for parameter, want := range map[string]string{
		"ami-amazon-linux-latest/al2023-ami-kernel-default-x86_64":              "amazonlinux:2023",
		"canonical/ubuntu/server/22.04/stable/current/amd64/hvm/ebs-gp2/ami-id": "ubuntu:22.04",
		"canonical/ubuntu/server/noble/stable/current/arm64/hvm/ebs-gp3/ami-id": "ubuntu:24.04",
		"debian/release/13/latest/amd64":                                        "debian:13",
		"something/else":                                                        "amazonlinux:2023",
	} {
		image, _ := awsname.IdentifyImage("/aws/service/" + parameter)
		got := buildFor(&stack.Stack{Instance: stack.Instance{Image: image}}).Base
		if !strings.HasSuffix(got, "/"+want) {
			t.Errorf("%s: %s, want %s", parameter, got, want)
		}
	}
}
