package signaling

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/sirupsen/logrus/hooks/test"

	"example.com/cfn-bootstrap/internal/aws/autoscaling"
	"example.com/cfn-bootstrap/internal/aws/imds"
	"example.com/cfn-bootstrap/internal/fakeaws"
	"example.com/cfn-bootstrap/internal/state/report"
)

// slowGroup is an in-memory Auto Scaling group whose hook starts after a delay. It records the time of each call other
// than a describe.
type slowGroup struct {
	launched time.Time
	pending  time.Duration
	calls    []string
}

func (g *slowGroup) RoundTrip(r *http.Request) (*http.Response, error) {
	action := r.FormValue("Action")
	state := "Pending:Wait"
	if time.Since(g.launched) < g.pending {
		state = "Pending"
	}
	if action != "DescribeAutoScalingInstances" {
		g.calls = append(g.calls, fmt.Sprint(action, " ", time.Since(g.launched)))
	}
	reply := httptest.NewRecorder()
	fmt.Fprintf(reply, "<%sResponse><%[1]sResult><AutoScalingInstances><member><LifecycleState>%s</LifecycleState>"+
		"<AutoScalingGroupName>g</AutoScalingGroupName></member></AutoScalingInstances></%[1]sResult></%[1]sResponse>",
		action, state)
	return reply.Result(), nil
}

// inGroup runs a test against a slowGroup, in synctest's simulated time.
func inGroup(t *testing.T, pending time.Duration, run func(*testing.T, *autoscaling.Client, *slowGroup)) {
	t.Helper()
	server, err := fakeaws.Start()
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	log, _ := test.NewNullLogger()
	instance := imds.NewAt(log, func() bool { return true }, "http://"+server.IMDS)
	if _, err := instance.Identity(t.Context()); err != nil { // now, as the bubble can't use the network
		t.Fatal(err)
	}
	keys := func(context.Context) (aws.Credentials, error) {
		return aws.Credentials{AccessKeyID: "a", SecretAccessKey: "b"}, nil
	}
	synctest.Test(t, func(t *testing.T) {
		group := &slowGroup{launched: time.Now(), pending: pending}
		run(t, &autoscaling.Client{Instance: instance, Credentials: keys, Transport: group, Log: log}, group)
	})
}

func TestHeartbeatsOutpaceTheShortestTimeout(t *testing.T) {
	inGroup(t, 3*time.Second, func(t *testing.T, client *autoscaling.Client, group *slowGroup) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		Group{LifecycleHook: "launch"}.sendHeartbeats(ctx, client)
		got := strings.ReplaceAll(fmt.Sprint(group.calls), "RecordLifecycleActionHeartbeat ", "")
		if got != "[4s 24s 44s]" {
			t.Errorf("calls: %v", group.calls)
		}
	})
}

func TestAHookThatNeverStartsIsAnError(t *testing.T) {
	inGroup(t, time.Hour, func(t *testing.T, client *autoscaling.Client, group *slowGroup) {
		err := Group{LifecycleHook: "launch"}.complete(t.Context(), client, autoscaling.Continue)
		if err == nil || nobodyListens(err) || len(group.calls) > 0 || time.Since(group.launched) > 3*time.Minute {
			t.Errorf("%v, after %v and %v", err, time.Since(group.launched), group.calls)
		}
	})
}

func TestSuspects(t *testing.T) {
	run := &report.Run{
		Error: "not healthy after 5m0s: unit:app.service: it is not active",
		Steps: []report.Step{{StepID: report.StepID{Section: "services", Name: "nginx"}, Outcome: report.Failed}},
	}
	listed := "nginx.service loaded failed failed A web server\ndata.mount loaded failed failed /data\n"
	if got := fmt.Sprint(suspects(run, listed)); got != "[nginx app data.mount]" {
		t.Errorf("got %s", got)
	}
}
