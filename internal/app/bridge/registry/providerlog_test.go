package registry

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"example.com/cfn-bootstrap/internal/aws/logs"
)

func logsAt(t *testing.T, h http.HandlerFunc) {
	server := httptest.NewServer(h)
	t.Cleanup(server.Close)
	t.Setenv(logs.EndpointVariable, server.URL)
}

func TestTheProviderGetsTheLog(t *testing.T) {
	var got []string
	logsAt(t, func(w http.ResponseWriter, r *http.Request) {
		var batch struct {
			LogGroupName, LogStreamName string
			LogEvents                   []struct{ Message string }
		}
		_ = json.NewDecoder(r.Body).Decode(&batch)
		got = append(got, r.Header.Get("X-Amz-Security-Token"), batch.LogGroupName, batch.LogStreamName)
		for _, event := range batch.LogEvents {
			got = append(got, event.Message)
		}
		fmt.Fprint(w, "{}")
	})
	server := newServer(t, `printf 'one\n\n%s\n' "hidden made-up api-key $AWS_SESSION_TOKEN" >&2; `+
		`echo '{"resourceModel": {"Id": "i", "Password": "made-up"}}'`)
	server.Handle(t.Context(), newEvent(t, Create, `{"Id": "i", "Password": "hidden"}`, "group"))
	want := []string{
		"provider-token", "group", "arn__stack/L",
		"one", "**** **** **** ****", "corrected: a model must not have the write-only /properties/Password",
		"CREATE: SUCCESS",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}

	server.Local = true
	server.Handle(t.Context(), newEvent(t, Create, `{"Id": "i"}`, "group"))
	if len(got) > len(want) {
		t.Errorf("a local call sent %q", got[len(want):])
	}
}

func TestAStalledLogDoesNotBlockTheAnswer(t *testing.T) {
	asked := make(chan string, 10)
	logsAt(t, func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		asked <- string(body)
		<-r.Context().Done()
	})
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Second)
	defer cancel()
	p := newServer(t, "true").Handle(ctx, newEvent(t, Create, `{"Id": "i"}`, "group"))
	if p.Status != Success || ctx.Err() != nil {
		t.Errorf("got %+v, and the deadline says %v", p, ctx.Err())
	}
	if len(asked) != 1 || !strings.Contains(<-asked, "CREATE: SUCCESS") {
		t.Error("the log was not tried once")
	}
}
