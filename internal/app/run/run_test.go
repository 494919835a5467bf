package run

import (
	"context"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"example.com/cfn-bootstrap/internal/app/session"
	"example.com/cfn-bootstrap/internal/app/signaling"
	"example.com/cfn-bootstrap/internal/aws/cfn"
	"example.com/cfn-bootstrap/internal/fakeaws"
	"example.com/cfn-bootstrap/internal/state/report"
)

// The other ways in which a run can end are in test/testdata/local/endings.txtar.
func TestAPanicIsSignalled(t *testing.T) {
	server, err := fakeaws.Start()
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	t.Setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", "http://"+server.IMDS)
	t.Setenv("CFN_BOOTSTRAP_VAR", t.TempDir())
	stack := session.AWS{Options: cfn.Options{Stack: fakeaws.Stack, URL: "http://" + server.Plain}}
	r := begin(session.New(session.Options{AWS: stack}), Options{
		Notify: signaling.Recipients{Target: signaling.Target{Resource: "Web"}},
	})
	defer r.state.Close()

	_, err = supervise(t.Context(), r.recorder, func(context.Context) (work, error) { panic("a bug") })
	record, _ := r.finish(t.Context(), err)
	want := []string{"Web FAILURE from " + fakeaws.InstanceID + " by identity"}
	if record.Status != report.Failed || !slices.Equal(server.Signals(), want) {
		t.Errorf("%s, and signals %q", record.Status, server.Signals())
	}
}

func TestAStepThatCannotBeStoppedIsLeftBehind(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		stuck := make(chan error)
		defer close(stuck)
		recorder := report.NewRecorder(report.Start(), func(*report.Run) {})
		recorder.Begin(report.StepID{Config: "c", Section: "sources", Name: "/nfs"})
		_, err := supervise(ctx, recorder, func(context.Context) (work, error) { return work{}, <-stuck })
		if !strings.HasPrefix(err.Error(), "config c, source /nfs does not stop") {
			t.Error(err)
		}
	})
}
