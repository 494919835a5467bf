package logs

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/google/go-cmp/cmp"

	"example.com/cfn-bootstrap/internal/fakeaws"
)

func TestPutMakesWhatIsMissing(t *testing.T) {
	const missing, exists = " ResourceNotFoundException", " ResourceAlreadyExistsException"
	// Each step is the call that is expected, and the error that it gets.
	for _, steps := range [][]string{
		{"PutLogEvents"},
		{"PutLogEvents" + missing, "CreateLogStream" + exists, "PutLogEvents"},
		{
			"PutLogEvents" + missing, "CreateLogStream" + missing,
			"CreateLogGroup" + exists, "CreateLogStream", "PutLogEvents",
		},
	} {
		var got []string
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			_, call, _ := strings.Cut(r.Header.Get("X-Amz-Target"), ".")
			_, code, fails := strings.Cut(steps[min(len(got), len(steps)-1)], " ")
			got = append(got, strings.TrimSpace(call+" "+code))
			if fails {
				w.WriteHeader(http.StatusBadRequest)
			}
			fmt.Fprintf(w, `{"__type": %q}`, code)
		}))
		t.Setenv(EndpointVariable, server.URL)
		stream := Stream{"us-east-1", "group", "name", aws.Credentials{AccessKeyID: "a", SecretAccessKey: "b"}}
		if err := stream.Put(t.Context(), &http.Transport{}, []string{"a line"}); err != nil {
			t.Error(err)
		}
		server.Close()
		if diff := cmp.Diff(steps, got); diff != "" {
			t.Error(diff)
		}
	}
}

func TestPutWaitsForAGroupThatAnotherHostIsMaking(t *testing.T) {
	server, err := fakeaws.Start()
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	server.InjectFault("CreateLogStream", notFound, 4)
	server.InjectFault("CreateLogGroup", "OperationAbortedException", 2)
	server.InjectFault("CreateLogGroup", "ResourceAlreadyExistsException", 1)
	t.Setenv(EndpointVariable, "http://logs.test")
	proxied := &http.Transport{Proxy: http.ProxyURL(&url.URL{Scheme: "http", Host: server.Plain})}
	keys := aws.Credentials{AccessKeyID: fakeaws.AccessKey, SecretAccessKey: fakeaws.SecretKey}
	stream := Stream{"us-east-1", "group", "name", keys}
	if err := stream.Put(t.Context(), proxied, []string{"a line"}); err != nil {
		t.Fatal(err)
	}
	if got := string(server.Stored("logs://")["logs://group/name"]); got != "a line\n" {
		t.Errorf("the stream holds %q", got)
	}
}

func TestBatchesKeepToTheLimits(t *testing.T) {
	for want, lines := range map[string][]string{
		"[10000 1]": slices.Repeat([]string{"short", ""}, 10_001),
		"[4 1]":     slices.Repeat([]string{strings.Repeat("€", 1<<20)}, 5),
	} {
		var counts []int
		for _, batch := range batches(lines) {
			counts = append(counts, len(batch))
			if message := *batch[0].Message; !utf8.ValidString(message) || len(message)+26 > 256<<10 {
				t.Errorf("an event of %d bytes is too long, or not UTF-8", len(message))
			}
		}
		if got := fmt.Sprint(counts); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
