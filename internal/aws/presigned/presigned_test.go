package presigned

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/sirupsen/logrus/hooks/test"

	"example.com/cfn-bootstrap/internal/fakeaws"
)

type toStandIn struct{ *fakeaws.Server }

func (s toStandIn) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Host = r.URL.Host
	r.URL.Scheme = "http"
	r.URL.Host = s.Plain
	return (&http.Transport{DisableKeepAlives: true}).RoundTrip(r)
}

func TestPutDistinguishesExpiryFromOtherRefusals(t *testing.T) {
	server, err := fakeaws.Start()
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	log, _ := test.NewNullLogger()
	cut, _, _ := strings.Cut(fakeaws.ExpiredHandleURL("a"), "&")
	for address, want := range map[string]struct{ refused, expired bool }{
		fakeaws.HandleURL("a"):        {},
		fakeaws.HandleURL("a") + "x":  {refused: true},
		cut:                           {refused: true},
		fakeaws.ExpiredHandleURL("a"): {refused: true, expired: true},
	} {
		err := Put(t.Context(), toStandIn{server}, log, address, []byte("answer"))
		if errors.Is(err, ErrRefused) != want.refused || errors.Is(err, ErrExpired) != want.expired {
			t.Errorf("%s: got %v, want %+v", address, err, want)
		}
	}
	if got := server.Signals(); !slices.Equal(got, []string{"answer"}) {
		t.Errorf("the stand-in got %q", got)
	}
}

func TestParseHandle(t *testing.T) {
	const address = "https://b.s3.amazonaws.com/a%3Ab?Expires=1&Signature=x%3D"
	encoded := base64.StdEncoding.EncodeToString([]byte(address + "\n"))
	for text, want := range map[string]string{
		" " + address + "\n":               address,
		encoded[:30] + "\n" + encoded[30:]: address,
		"MyWaitHandle":                     "",
	} {
		if got, err := ParseHandle(text); got != want || (err != nil) != (want == "") {
			t.Errorf("%q: got %q, %v", text, got, err)
		}
	}
}

func TestOnlyTheReasonIsCutToFit(t *testing.T) {
	long := strings.Repeat(`"`, MaxBody)
	body, err := Signal{Reason: long, Data: "kept"}.Body()
	if err != nil || len(body) > MaxBody || len(body) < MaxBody-1 {
		t.Fatalf("%d bytes, and %v", len(body), err)
	}
	var sent Signal
	if err := json.Unmarshal(body, &sent); err != nil || sent.Data != "kept" || !strings.HasSuffix(sent.Reason, "...") {
		t.Errorf("got %+v, %v", sent, err)
	}
	if _, err := (Signal{Data: long}).Body(); err == nil {
		t.Error("data that cannot fit was accepted")
	}
}
