package signaling_test

import (
	"context"
	"slices"
	"strings"
	"testing"

	"example.com/cfn-bootstrap/internal/app/session"
	"example.com/cfn-bootstrap/internal/app/signaling"
	"example.com/cfn-bootstrap/internal/aws/cfn"
	"example.com/cfn-bootstrap/internal/fakeaws"
	"example.com/cfn-bootstrap/internal/state"
	"example.com/cfn-bootstrap/internal/state/report"
)

func setUp(t *testing.T) (*fakeaws.Server, *session.Session) {
	t.Helper()
	server, err := fakeaws.Start()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	env, err := server.Environment(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	for _, variable := range append(env, "no_proxy=", "NO_PROXY=") {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	stack := session.AWS{Options: cfn.Options{Stack: fakeaws.Stack, URL: "http://" + server.Plain}}
	return server, session.New(session.Options{LogName: session.InitLog, AWS: stack})
}

func toWeb() signaling.Recipients {
	return signaling.Recipients{Target: signaling.Target{Resource: "Web"}}
}

func TestOnlyARunThatSucceededIsASuccess(t *testing.T) {
	for status, want := range map[report.Status]string{
		report.Succeeded: "SUCCESS", report.Failed: "FAILURE", report.Running: "FAILURE",
	} {
		t.Run(string(status), func(t *testing.T) {
			server, s := setUp(t)
			ctx, cancel := context.WithCancel(t.Context())
			cancel() // a run that was stopped must still send its signal
			delivery, err := signaling.Notify(ctx, s, toWeb(), &report.Run{Status: status})
			if err != nil || delivery.Status != want || !delivery.Accepted {
				t.Errorf("%+v, %v", delivery, err)
			}
			signal := "Web " + want + " from " + fakeaws.InstanceID + " by identity"
			if got := server.Signals(); !slices.Equal(got, []string{signal}) {
				t.Errorf("signals: %q", got)
			}
		})
	}
}

func TestWithoutATargetNothingIsAsked(t *testing.T) {
	server, s := setUp(t)
	delivery, err := signaling.Notify(t.Context(), s, signaling.Recipients{}, &report.Run{Status: report.Succeeded})
	if err != nil || delivery.Accepted || len(server.Requests()) > 0 {
		t.Errorf("%+v, %v, after %q", delivery, err, server.Requests())
	}
}

func TestARefusedSignalIsAnError(t *testing.T) {
	server, s := setUp(t)
	server.InjectFault("SignalResource", "ValidationError:no such thing", 1)
	delivery, err := signaling.Notify(t.Context(), s, toWeb(), &report.Run{Status: report.Failed})
	if err == nil || !strings.Contains(err.Error(), "FAILURE reached nobody") || delivery.Accepted {
		t.Errorf("%+v, %v", delivery, err)
	}
}

func TestTheRecordFollowsTheLastSignal(t *testing.T) {
	_, s := setUp(t)
	for _, want := range []report.Status{report.Failed, report.Succeeded} {
		request := signaling.Request{Recipients: toWeb(), Failed: want == report.Failed}
		if _, err := signaling.Signal(t.Context(), s, request); err != nil {
			t.Fatal(err)
		}
		if run, err := state.OpenReadOnly(s.Paths).LastRun(); err != nil || run.Status != want {
			t.Fatalf("want %s, got %+v, %v", want, run, err)
		}
	}
}
