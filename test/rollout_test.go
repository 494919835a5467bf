package test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"example.com/cfn-bootstrap/internal/fakeaws"
	"example.com/cfn-bootstrap/test/internal/testhost"
)

const (
	minio = testhost.Cache + "/minio/bin/minio"
	// A name with a dot goes in the path, which is where MinIO looks for it.
	fleetPlace  = "s3://my.bucket/fleet/"
	daemonCount = 10
)

// gatedStack deploys releases as CloudFormation would: it waits for each one's gate, and rolls back on FAILURE.
type gatedStack struct {
	*world
	mu      sync.Mutex
	signals map[string][]fakeaws.Signal // by handle
	good    string
}

func newGatedStack(w *world) *gatedStack {
	s := &gatedStack{world: w, signals: map[string][]fakeaws.Signal{}}
	w.Change(func(c *fakeaws.Config) {
		c.OnSignal = func(signal fakeaws.Signal) {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.signals[signal.Handle] = append(s.signals[signal.Handle], signal)
		}
	})
	return s
}

// show has the stack serve a release, whose check is a shell command.
func (s *gatedStack) show(release, verify string) string {
	const file = "$CFN_BOOTSTRAP_VAR/release" // a path under "files" would be the same for all hosts
	metadata := initOf(object{"commands": object{
		"install": object{
			"command": fmt.Sprintf("touch %s; mv %[1]s %[1]s.old; echo %s >%[1]s", file, release),
			"undo":    fmt.Sprintf("mv %s.old %[1]s", file),
		},
		"verify": object{"command": fmt.Sprintf(
			`echo + %[1]s >>%[2]s/events; sleep 0.3; %[3]s; status=$?; echo - %[1]s >>%[2]s/events; exit $status`,
			release, s.dir, verify)},
	}})
	metadata["cfn-bootstrap"] = object{"gate": fakeaws.HandleURL(release)}
	text := marshal(s.t, metadata)
	s.serve(text)
	return text
}

func (s *gatedStack) serve(metadata string) {
	s.Update("Web", func(r *fakeaws.Resource) { r.Metadata, r.Updated = metadata, time.Now() })
}

// deploy updates the stack to a release, and returns the reason that the update failed, or "".
func (s *gatedStack) deploy(release, verify string) (reason string) {
	metadata := s.show(release, verify)
	eventually(s.t, "the gate of "+release, func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		heard := map[string]bool{}
		for _, signal := range s.signals[release] {
			if heard[signal.UniqueID] = true; signal.Status == "FAILURE" {
				reason = signal.Reason
				return true
			}
		}
		return len(heard) == daemonCount
	})
	if reason != "" {
		s.serve(s.good)
	} else {
		s.good = metadata
	}
	return reason
}

// expectEverywhere waits for the fleet to settle, and checks both its table and the hosts themselves.
func (s *gatedStack) expectEverywhere(release string) {
	s.t.Helper()
	var table struct{ Hosts []struct{ Status string } }
	output := s.sh(fmt.Sprintf(`AWS_ACCESS_KEY_ID=%s AWS_SECRET_ACCESS_KEY=%s AWS_REGION=us-east-1 \
		cfn-bootstrap fleet %s --wait --timeout 2m --json 2>wait.log || cat wait.log`,
		fakeaws.AccessKey, fakeaws.SecretKey, fleetPlace))
	if err := json.Unmarshal([]byte(output), &table); err != nil || len(table.Hosts) != daemonCount {
		s.t.Fatalf("%v:\n%s", err, output)
	}
	s.expect("cat i-*/release | uniq -c | xargs", fmt.Sprint(daemonCount, " ", release))
}

// runsOf returns how many runs of a release there were, and checks each against the limit.
func (s *gatedStack) runsOf(release string) (runs int) {
	s.t.Helper()
	var ended int
	for line := range strings.Lines(s.sh("cat events; : >events") + "\n") {
		switch strings.TrimSpace(line) {
		case "- " + release:
			ended++
		case "+ " + release:
			if runs++; runs-ended > max(1, ended/4) {
				s.t.Errorf("%d hosts were updating to %s, after %d had", runs-ended, release, ended)
			}
		}
	}
	return runs
}

func startMinIO(w *world) {
	const host = "s3.us-east-1.amazonaws.com"
	pair, err := w.KeyPair(host)
	check(w.t, err)
	check(w.t, os.WriteFile(w.dir+"/pair.pem", pair, 0o600))
	w.sh(`mkdir -p certs data/my.bucket; sed '/PRIVATE KEY/,/PRIVATE KEY/d' pair.pem >certs/public.crt
		sed -n '/PRIVATE KEY/,$p' pair.pem >certs/private.key; echo 127.0.0.2 ` + host + ` >>/etc/hosts`)
	w.start(fmt.Sprintf(`MINIO_ROOT_USER=%s MINIO_ROOT_PASSWORD=%s MINIO_UPDATE=off MINIO_BROWSER=off CI=true \
		exec %s server --address 127.0.0.2:443 --certs-dir certs data >minio.log 2>&1`,
		fakeaws.AccessKey, fakeaws.SecretKey, minio))
	w.sh("curl -fsS --retry 15 --retry-delay 1 --retry-all-errors https://" + host + "/minio/health/cluster ||" +
		" { cat minio.log; exit 1; }")
}

// TestRolloutAgainstMinIO runs a rollout with real daemons, against an independent S3.
func TestRolloutAgainstMinIO(t *testing.T) {
	if testhost.Unavailable() == nil && !exists(minio) {
		testhost.Skip(t, errors.New("MinIO is not installed, as micromamba is missing"))
	}
	onHost(t, false, func(t *testing.T) {
		s := newGatedStack(newWorld(t))
		check(t, s.addInstances(daemonCount))
		startMinIO(s.world)
		s.good = s.show("one", "true")
		startDaemons(s.world)
		s.expectEverywhere("one")
		s.sh(": >events")

		if reason := s.deploy("two", "true"); reason != "" {
			t.Fatal(reason)
		}
		s.expectEverywhere("two")
		if runs := s.runsOf("two"); runs != daemonCount {
			t.Errorf("the good release ran %d times", runs)
		}

		// The release "late" succeeds on the first five hosts, where only the stack's revert undoes it.
		for i, release := range []string{"bad", "late"} {
			want := []int{1, 6}[i]
			reason := s.deploy(release, fmt.Sprintf("[ $(grep -c '+ %s' %s/events) -lt %d ]", release, s.dir, want))
			s.expectEverywhere("two")
			if runs := s.runsOf(release); runs != want || !strings.Contains(reason, "config config, command verify") {
				t.Errorf("release %s ran %d times, and the stack heard %q", release, runs, reason)
			}
		}
		s.eventually("./all cfn-bootstrap status | grep -x '[0 ]*'")
		if slices.ContainsFunc(s.Requests(), func(line string) bool { return strings.Contains(line, " s3://") }) {
			t.Error("our own stand-in has served S3")
		}
	})
}

// startDaemons boots each instance, and gives it the hook that --watch would.
func startDaemons(w *world) {
	const run = "cfn-init " + stackFlags + " --credential-file $PWD/keys --rollback --gate --fleet " + fleetPlace
	w.sh(fmt.Sprintf(`printf 'AWSAccessKeyId=%s\nAWSSecretKey=%s\n' >keys; chmod 600 keys; mkdir conf
		printf '[main]\nstack=demo\nregion=us-east-1\ninterval=2s\ncredential-file=%%s/keys\n' $PWD >conf/cfn-hup.conf
		cat >conf/hooks.conf <<-END
			[update]
			triggers=post.update
			path=Resources.Web.Metadata.AWS::CloudFormation::Init
			watch-configsets=default
			watch-gate=true
			watch-fleet=%s
			action=%s
		END`, fakeaws.AccessKey, fakeaws.SecretKey, fleetPlace, run))
	for n := 1; n <= daemonCount; n++ {
		w.sh(fmt.Sprintf("./as %d %s", n, run))
		w.start(fmt.Sprintf("exec ./as %d cfn-hup -c $PWD/conf --foreground", n))
	}
}
