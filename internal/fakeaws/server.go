// Package fakeaws is a stand-in, on loopback, for everything that an instance talks to: IMDS, CloudFormation, S3,
// Parameter Store, Secrets Manager, Auto Scaling, CloudWatch Logs, web servers and a proxy. Tests and cfn-rehearse use
// it. It checks signatures with its own code, not the SDK's. Start reading at [Listen] and [Server.route].
package fakeaws

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"
)

// The stand-in's names and credentials.
const (
	Stack      = "demo"
	Account    = "123456789012"
	InstanceID = "i-0aaaabbbbccccdddd"
	Role       = "web-role"
	AccessKey  = "AKIASTATIC"
	SecretKey  = "static-secret-key"
	// Signature is the signature of the identity document. The constants after it are the role's credentials.
	Signature    = "c2lnbmF0dXJlIG9mIHRoZSBpZGVudGl0eSBkb2N1bWVudA=="
	RoleSecret   = "role-secret-key"
	SessionToken = "role-session-token"
	roleKey      = "ASIAROLE"
)

// Server is the stand-in. Its methods are safe for concurrent use.
type Server struct {
	// The listeners' addresses. Plain also works as a proxy, which sends requests for every host name to the stand-in.
	IMDS, Plain, TLS string

	authority *authority
	servers   []*http.Server

	mu        sync.Mutex
	config    Config
	resources map[string]Resource
	content   map[string]Content // by host and path, or s3://bucket/key
	secrets   secrets
	faults    map[string][]string
	requests  []string
	signals   []string
	admitted  map[int64]int // by second
}

// Config holds the stand-in's settings. Use [Server.Change] to change them.
type Config struct {
	// Stack and Role start as the constants with those names.
	Region, Stack, Role string
	// OtherStacks are more stacks to serve. Their resources have ids of the form STACK/ID.
	OtherStacks []string
	// LifecycleHooks are the group's launch hooks. They start as [LifecycleHook].
	LifecycleHooks []string
	// NoRole removes the instance's role. OnlyIMDSv1 removes the token API. OptionalTokens serves IMDSv1 as well as v2.
	NoRole, OnlyIMDSv1, OptionalTokens bool
	// InstanceData holds more values for IMDS to serve, by their paths below /latest.
	InstanceData map[string]string
	// Buckets lists the buckets that exist, all in Region. The value is true for a public bucket. If Buckets is nil,
	// every bucket exists, as described at [Server.Serve].
	Buckets map[string]bool
	// StrictSignals refuses the signals that AWS would: those with an invalid id, and those to a resource that doesn't
	// exist, has the wrong Type, or is not in progress.
	StrictSignals bool
	// OnSignal is called for each signal, before its sender gets a reply. OnPublicRead is called for each unsigned
	// download from S3. Any of the On functions may be nil.
	OnSignal     func(Signal)
	OnPublicRead func(bucket string)
	// OnMissing is called for each request for something that the stand-in doesn't have.
	OnMissing func(Missing)
	// OnRoleCall is called for each request that the instance's role has signed.
	OnRoleCall func(RoleCall)
	// Latency delays every reply but IMDS's.
	Latency time.Duration
	// Bandwidth limits each reply, in bytes a second, as S3 limits each connection. Zero means no limit.
	Bandwidth int
	// Rate limits the calls to CloudFormation in each second of the Simulated-Time request header. Zero means no limit.
	Rate int
	// InstanceID is the id in the identity document, for a test against another server. Empty means [InstanceID].
	InstanceID string
	// Tags are the instance's tags, which IMDS serves.
	Tags map[string]string
	// LifecycleStates are the instance's successive states in its group. Each DescribeAutoScalingInstances call moves
	// to the next, and the last one repeats. Empty means that the instance is in no group.
	LifecycleStates []string
	// Members are the group's other instances, which [Server.AddInstance] adds to.
	Members []string
	// NoListing makes S3 answer as it does to a role without s3:ListBucket: with 403 for a listing or a missing object.
	NoListing bool
	// NoKeepAlive closes each connection after its reply.
	NoKeepAlive bool
}

// Start starts a stand-in on free loopback ports. The caller must call [Server.Close].
func Start() (*Server, error) { return Listen("127.0.0.1:0", "127.0.0.1:0", "127.0.0.1:0") }

// Listen starts a stand-in with its IMDS, HTTP and HTTPS listeners at the given addresses. The caller must call
// [Server.Close].
func Listen(imds, plain, secure string) (*Server, error) {
	ca, err := newAuthority()
	if err != nil {
		return nil, err
	}
	s := &Server{
		authority: ca,
		config:    Config{Region: "us-east-1", Stack: Stack, Role: Role, LifecycleHooks: []string{LifecycleHook}},
		resources: map[string]Resource{},
		content:   map[string]Content{},
		faults:    map[string][]string{},
		admitted:  map[int64]int{},
	}
	var imdsErr, plainErr, secureErr error
	s.IMDS, imdsErr = s.listen(imds, s.serveIMDS, false)
	s.Plain, plainErr = s.listen(plain, s.route, false)
	s.TLS, secureErr = s.listen(secure, s.route, true)
	if err := errors.Join(imdsErr, plainErr, secureErr); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// listen starts a server, and returns its address.
func (s *Server) listen(address string, handler http.HandlerFunc, withTLS bool) (string, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return "", err
	}
	if withTLS {
		listener = tls.NewListener(listener, &tls.Config{GetCertificate: s.authority.certificateFor})
	}
	server := &http.Server{Handler: handler, ErrorLog: log.New(io.Discard, "", 0)}
	s.servers = append(s.servers, server)
	go func() { _ = server.Serve(listener) }()
	return listener.Addr().String(), nil
}

// Close stops the stand-in.
func (s *Server) Close() {
	for _, server := range s.servers {
		_ = server.Close()
	}
}

// Change calls change on the settings, under the server's lock.
func (s *Server) Change(change func(*Config)) { s.locked(func() { change(&s.config) }) }

func (s *Server) locked(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
}

func (s *Server) settings(w http.ResponseWriter) (config Config) {
	s.locked(func() { config = s.config })
	if config.NoKeepAlive {
		w.Header().Set("Connection", "close")
	}
	return config
}

// Requests returns a line for each request so far.
func (s *Server) Requests() (lines []string) {
	s.locked(func() { lines = slices.Clone(s.requests) })
	return lines
}

func (s *Server) record(to *[]string, format string, args ...any) {
	s.locked(func() { *to = append(*to, fmt.Sprintf(format, args...)) })
}

// route passes a request to the service that its host name, headers or parameters indicate.
func (s *Server) route(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodConnect {
		s.tunnel(w, r)
		return
	}
	config := s.settings(w)
	time.Sleep(config.Latency)
	if config.Bandwidth > 0 {
		w = &throttled{ResponseWriter: w, bytesPerSecond: config.Bandwidth, due: time.Now()}
	}
	body, err := io.ReadAll(r.Body)
	switch {
	case err != nil:
		http.Error(w, err.Error(), http.StatusBadRequest)
	case strings.HasPrefix(r.Host, "cloudformation-"):
		s.serveHandle(w, r, body)
	case strings.HasPrefix(r.Host, "autoscaling."):
		s.serveAutoScaling(w, r, body, config)
	case strings.HasPrefix(r.Host, "logs."):
		s.serveLogs(w, r, body, config)
	case strings.HasPrefix(r.Host, "cloudformation.") || isQueryCall(r, body):
		s.serveCloudFormation(w, r, body, config)
	case isSecretsCall(r):
		s.serveSecrets(w, r, body)
	case s3Host.MatchString(r.Host):
		s.serveS3(w, r, body, config)
	default:
		s.serveWeb(w, r)
	}
}

// isQueryCall recognises a call to CloudFormation at a host name that doesn't start with "cloudformation.".
func isQueryCall(r *http.Request, body []byte) bool {
	form, _ := url.ParseQuery(r.URL.RawQuery + "&" + string(body)) // what does parse will do
	return r.URL.Path == "/" && form.Has("Action")
}

func (s *Server) tunnel(w http.ResponseWriter, r *http.Request) {
	s.record(&s.requests, "CONNECT %s", r.Host)
	if _, replied := s.playFault(w, r, "proxy"); replied {
		return
	}
	near, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer near.Close()
	far, err := net.Dial("tcp", s.TLS)
	if err != nil {
		return
	}
	fmt.Fprint(near, "HTTP/1.1 200 OK\r\n\r\n")
	go func() {
		defer far.Close()
		_, _ = io.Copy(far, buffered)
	}()
	_, _ = io.Copy(near, far)
}
