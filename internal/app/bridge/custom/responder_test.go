package custom

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sirupsen/logrus/hooks/test"
)

// bodies is a transport that records the body of every request, without using the network.
type bodies struct{ strings.Builder }

func (b *bodies) RoundTrip(r *http.Request) (*http.Response, error) {
	_, err := io.Copy(b, r.Body)
	return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, err
}

func TestSavedAnswers(t *testing.T) {
	for _, c := range []struct {
		saved, sent, err string
		kept             bool
	}{
		{saved: `{"version":1,"response":{"Status":"as released"}}`, sent: "as released", err: "<nil>"},
		{saved: `{"version":1,`, sent: "no section", err: "<nil>"},
		{saved: `{"version":2,"response":"new"}`, err: "a.json has format version 2", kept: true},
	} {
		log, _ := test.NewNullLogger()
		var sent bodies
		responder := NewResponder(log, &sent, t.TempDir())
		defer responder.Close()
		request := &Request{Type: Create, responseURL: "https://b.s3.amazonaws.com/k", hash: "a"}
		path := responder.store.answers.AtHash(request.hash).Path()
		err := os.Mkdir(filepath.Dir(path), 0o700)
		if err := errors.Join(err, os.WriteFile(path, []byte(c.saved), 0o600)); err != nil {
			t.Fatal(err)
		}
		err = responder.Respond(t.Context(), nil, request)
		if !strings.Contains(fmt.Sprint(err), c.err) {
			t.Errorf("%s: got %v, want %s", c.saved, err, c.err)
		}
		if !strings.Contains(sent.String(), c.sent) || (sent.Len() == 0) != (c.sent == "") {
			t.Errorf("%s: sent %q, want %q", c.saved, sent.String(), c.sent)
		}

		if err := os.Chtimes(path, time.Time{}, time.Now().Add(-2*keepAnswers)); err != nil {
			t.Fatal(err)
		}
		responder.Prune()
		data, err := os.ReadFile(path)
		if c.kept && string(data) != c.saved || !c.kept && err == nil {
			t.Errorf("%s: in the end it holds %q", c.saved, data)
		}
	}
}
