package cfn

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sirupsen/logrus"

	"example.com/cfn-bootstrap/internal/aws/imds"
	"example.com/cfn-bootstrap/internal/fakeaws"
)

// toStandIn sends every request to the stand-in, with the time of the test's clock.
type toStandIn struct{ *fakeaws.Server }

func (s toStandIn) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Host = r.URL.Host
	r.URL.Host = s.Plain
	r.URL.Scheme = "http"
	r.Header.Set("Simulated-Time", fmt.Sprint(time.Now().Unix()))
	return (&http.Transport{}).RoundTrip(r)
}

// startStandIn must be called outside a synctest bubble, whose clock stops while anything in it waits on a socket.
func startStandIn(t *testing.T) toStandIn {
	server, err := fakeaws.Start()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	t.Setenv(imds.EndpointVariable, "http://"+server.IMDS)
	t.Setenv(EndpointVariable, "")
	server.Change(func(w *fakeaws.Config) { w.NoKeepAlive = true })
	server.SetMetadata("Web", `{"a": "b"}`)
	return toStandIn{server}
}

func quiet() *logrus.Logger {
	log := logrus.New()
	log.SetOutput(io.Discard)
	return log
}

func (s toStandIn) client(t *testing.T, o Options) *Client {
	o.Stack = fakeaws.Stack
	c, err := New(o, s, imds.New(quiet()), quiet())
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func (s toStandIn) calls() (count int) {
	for _, line := range s.Requests() {
		if !strings.HasPrefix(line, "IMDS") {
			count++
		}
	}
	return count
}

func TestRetries(t *testing.T) {
	for fault, calls := range map[string]int{
		"Throttling": 31, "503": 31, "InvalidClientTokenId": 31, "InvalidAccessKeyId": 31,
		"500": 6, "reset": 6, "cut": 6, "garbage": 6,
		"ValidationError": 1,
	} {
		for _, role := range []string{"", fakeaws.Role} {
			server := startStandIn(t)
			server.InjectFault("DescribeStackResource", fault, 30)
			synctest.Test(t, func(t *testing.T) {
				_, err := server.client(t, Options{Role: role}).Describe(t.Context(), "Web")
				if server.calls() != calls || (err == nil) != (calls == 31) {
					t.Errorf("%s with role %q: %d calls, and %v", fault, role, server.calls(), err)
				}
			})
		}
	}
}

func TestOffEC2UsesTheProfile(t *testing.T) {
	server := startStandIn(t)
	server.InjectFault("imds", "reset", 100)
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") && name != imds.EndpointVariable {
			t.Setenv(name, "")
		}
	}
	profile := filepath.Join(t.TempDir(), "credentials")
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", profile)
	t.Setenv("AWS_CONFIG_FILE", os.DevNull)
	signal := func() error {
		c := server.client(t, Options{})
		c.instance = imds.NewAt(quiet(), func() bool { return false }, "http://"+server.IMDS)
		return c.Signal(t.Context(), "Web", "a", true)
	}
	if err := signal(); !errors.Is(err, imds.ErrNotEC2) {
		t.Errorf("without a profile: %v", err)
	}
	text := "[default]\naws_access_key_id=" + fakeaws.AccessKey + "\naws_secret_access_key=" + fakeaws.SecretKey
	if err := os.WriteFile(profile, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := signal(); err != nil || !slices.Equal(server.Signals(), []string{"Web SUCCESS from a by keys"}) {
		t.Errorf("with a profile: %q, %v", server.Signals(), err)
	}
}

func TestMetadataPastTheLimit(t *testing.T) {
	server := startStandIn(t)
	for _, size := range []int{17 << 20, 40 << 20} {
		server.SetMetadata("Web", `"`+strings.Repeat("x", size)+`"`)
		_, err := server.client(t, Options{}).Describe(t.Context(), "Web")
		if !strings.Contains(fmt.Sprint(err), "limit of 16 MiB") {
			t.Errorf("%d bytes: %v", size, err)
		}
	}
}

// TestFleet boots 500 instances at one moment, against a service that takes 10 calls a second.
func TestFleet(t *testing.T) {
	const instances = 500
	server := startStandIn(t)
	server.Change(func(w *fakeaws.Config) { w.Rate = 10 })
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		var fleet sync.WaitGroup
		// Limit the first calls, or on a slow machine IMDS would get 500 connections at once.
		connecting := make(chan struct{}, 16)
		for i := range instances {
			c := server.client(t, Options{})
			fleet.Go(func() {
				connecting <- struct{}{}
				err := c.Prepare(t.Context())
				<-connecting
				if err == nil {
					_, err = c.Describe(t.Context(), "Web")
				}
				if err == nil {
					err = c.Signal(t.Context(), "Group", fmt.Sprint(i), true)
				}
				if err != nil {
					t.Error(err)
				}
			})
		}
		fleet.Wait()
		if got := len(server.Signals()); got != instances {
			t.Errorf("%d signals arrived", got)
		}
		t.Logf("the last signal came after %v of simulated time and %d calls; the least possible is 99s and 1000",
			time.Since(start).Round(time.Second), server.calls())
	})
}
