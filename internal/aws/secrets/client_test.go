package secrets

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/google/go-cmp/cmp"
	"github.com/sirupsen/logrus"

	"example.com/cfn-bootstrap/internal/aws/cfn"
	"example.com/cfn-bootstrap/internal/aws/imds"
	"example.com/cfn-bootstrap/internal/aws/sdkcall"
	"example.com/cfn-bootstrap/internal/fakeaws"
	"example.com/cfn-bootstrap/internal/text/secretref"
)

// standIn sends every request to the stand-in, whatever its host.
type standIn struct{ *fakeaws.Server }

func (s standIn) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Host = r.URL.Host
	r.URL.Host = s.Plain
	r.URL.Scheme = "http"
	return (&http.Transport{}).RoundTrip(r)
}

func start(t *testing.T) standIn {
	server, err := fakeaws.Start()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	t.Setenv(imds.EndpointVariable, "http://"+server.IMDS)
	t.Setenv(ssmEndpointVariable, "")
	t.Setenv(secretsManagerEndpointVariable, "")
	server.Change(func(c *fakeaws.Config) { c.NoKeepAlive = true })
	server.PutSecret("app/a", "old")
	server.PutSecret("app/a", "new")
	return standIn{server}
}

// read returns the value or the error of each reference, or a single error if the whole read fails.
func (s standIn) read(t *testing.T, o cfn.Options, references ...string) []string {
	t.Helper()
	log := logrus.New()
	log.SetOutput(io.Discard)
	c := &Client{Transport: s, Instance: imds.New(log), Log: log}
	var err error
	if c.Signer, err = o.Signer(t.Context(), c.Instance); err != nil {
		t.Fatal(err)
	}
	var objects []secretref.Object
	for _, text := range references {
		reference, err := secretref.Parse("{{instance:" + text + "}}")
		if err != nil {
			t.Fatal(err)
		}
		objects = append(objects, reference.Object)
	}
	found, err := c.Read(t.Context(), objects)
	if err != nil {
		return []string{"all: " + err.Error()}
	}
	var got []string
	for _, o := range objects {
		if found[o].Err != nil {
			got = append(got, found[o].Err.Error())
		} else {
			got = append(got, found[o].Value.Reveal())
		}
	}
	return got
}

func (s standIn) calls() []string {
	isOther := func(line string) bool { return !strings.HasPrefix(line, "Get") }
	return slices.Sorted(slices.Values(slices.DeleteFunc(s.Requests(), isOther)))
}

func expect(t *testing.T, got []string, want ...string) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestVersions(t *testing.T) {
	got := start(t).read(t, cfn.Options{}, "ssm:/app/a", "ssm:/app/a:1", "ssm:/app/a:3",
		"secretsmanager:app/a", "secretsmanager:app/a:::AWSPREVIOUS", "secretsmanager:app/a::::v1")
	expect(t, got, "new", "old", "ssm:GetParameters finds no such parameter or version in us-east-1",
		"new", "old", "old")
}

func TestBatchesOfTen(t *testing.T) {
	s := start(t)
	var references, want []string
	for i := 25; i > 0; i-- {
		s.PutSecret(fmt.Sprint("p", i), fmt.Sprint("value ", i))
		references = append(references, fmt.Sprint("ssm:p", i))
		want = append(want, fmt.Sprint("value ", i))
	}
	expect(t, s.read(t, cfn.Options{}, references...), want...)
	if calls := s.calls(); len(calls) != 3 {
		t.Errorf("calls: %q", calls)
	}
}

func TestRegionsAndSigners(t *testing.T) {
	const (
		parameter = "arn:aws:ssm:eu-west-1:123456789012:parameter/app/a"
		inChina   = "arn:aws-cn:secretsmanager:cn-northwest-1:123456789012:secret:app/a"
	)
	s := start(t)
	s.Change(func(c *fakeaws.Config) { c.Region = "us-west-2" })
	expect(t, s.read(t, cfn.Options{}, "ssm:/app/a", "ssm:"+parameter+":1", "secretsmanager:"+inChina),
		"new", "old", "credentials for us-west-2 work only in the partition aws")
	keys := cfn.Options{Region: "cn-north-1", AccessKey: fakeaws.AccessKey, SecretKey: fakeaws.SecretKey}
	expect(t, s.read(t, keys, "ssm:/app/a", "secretsmanager:"+inChina), "new", "new")
	t.Setenv(ssmEndpointVariable, "https://parameters.example.test")
	t.Setenv(secretsManagerEndpointVariable, "https://secrets.example.test")
	expect(t, s.read(t, cfn.Options{Role: fakeaws.Role}, "ssm:/app/a", "secretsmanager:app/a"), "new", "new")
	expect(t, s.calls(),
		"GetParameters /app/a at parameters.example.test by role",
		"GetParameters /app/a at ssm.cn-north-1.amazonaws.com.cn by keys",
		"GetParameters /app/a at ssm.us-west-2.amazonaws.com by role",
		"GetParameters "+parameter+":1 at ssm.eu-west-1.amazonaws.com by role",
		"GetSecretValue app/a at secrets.example.test by role",
		"GetSecretValue "+inChina+" at secretsmanager.cn-northwest-1.amazonaws.com.cn by keys")
}

func TestRefusals(t *testing.T) {
	const advice = " (signed with the instance's role, which must allow that action, " +
		"and kms:Decrypt if the key is your own)"
	s := start(t)
	s.UpdateSecret("denied", func(s *fakeaws.Secret) { s.Denied = true })
	s.UpdateSecret("binary", func(s *fakeaws.Secret) { *s = fakeaws.Secret{Versions: []string{"\xff"}, Binary: true} })
	got := s.read(t, cfn.Options{}, "ssm:/app/a", "ssm:denied", "secretsmanager:gone", "secretsmanager:binary")
	expect(t, got, "new",
		"ssm:GetParameters in us-east-1: AccessDeniedException: "+
			"not authorized to perform: ssm:GetParameters on resource: denied"+advice,
		"secretsmanager:GetSecretValue in us-east-1: ResourceNotFoundException: "+
			"Secrets Manager can't find the specified secret.",
		"the secret is binary, and only a SecretString can be used")

	s.Change(func(c *fakeaws.Config) { c.NoRole = true })
	expect(t, s.read(t, cfn.Options{}, "ssm:/app/a"),
		"all: ssm:GetParameters in us-east-1: the instance has no IAM role")
}

func TestRetries(t *testing.T) {
	const gaveUp = "gave up after 6 tries: "
	keys := cfn.Options{Region: "us-east-1", AccessKey: fakeaws.AccessKey, SecretKey: fakeaws.SecretKey}
	s := start(t)
	references := map[string]string{"GetParameters": "ssm:app/a", "GetSecretValue": "secretsmanager:app/a"}
	for action, reference := range references {
		for _, c := range []struct {
			fault string
			count int
			want  string
		}{
			{"ThrottlingException", 20, "new"},
			{"503", 20, "new"},
			{"reset", 5, "new"},
			{"cut", 5, "new"},
			{"ExpiredTokenException", 5, "new"},
			{"500", 6, gaveUp + "HTTP 500: Internal Server Error"},
			{"403", 6, gaveUp + "HTTP 403: Forbidden"},
			{"garbage", 6, gaveUp + sdkcall.ErrGarbled.Error()},
			{"InvalidSignatureException:wrong\nthe session token", 1, "InvalidSignatureException: wrong"},
		} {
			s.InjectFault(action, c.fault, c.count)
			synctest.Test(t, func(t *testing.T) {
				if got := s.read(t, keys, reference); !strings.HasSuffix(got[0], c.want) {
					t.Errorf("%s, %s: got %s, want %s", action, c.fault, got, c.want)
				}
			})
		}
	}
}
