// Package fakeaws plays, on loopback, all that an instance talks to: IMDS, CloudFormation,
// S3, Parameter Store, Secrets Manager, Auto Scaling, CloudWatch Logs, web servers and a proxy.
// It checks signatures with code of its own, not the SDK's.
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
	// Signature is the identity document's, and the last two are the role's.
	Signature    = "c2lnbmF0dXJlIG9mIHRoZSBpZGVudGl0eSBkb2N1bWVudA=="
	RoleSecret   = "role-secret-key"
	SessionToken = "role-session-token"
	roleKey      = "ASIAROLE"
)

// Server is the stand-in. Its methods are safe for concurrent use.
type Server struct {
	// The listeners' addresses. Plain also works as a proxy, which leads every host name back here.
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

// Config is the settings that may be changed.
type Config struct {
	// Stack and Role start as the constants with those names.
	Region, Stack, Role string
	// OtherStacks are served too. The id of each of their resources is STACK/ID.
	OtherStacks []string
	// LifecycleHooks are the group's launch hooks. They start as [LifecycleHook].
	LifecycleHooks []string
	// NoRole takes the instance's role away, and OnlyIMDSv1 the token API. OptionalTokens serves both versions.
	NoRole, OnlyIMDSv1, OptionalTokens bool
	// InstanceData is more for IMDS to serve, by its path below /latest.
	InstanceData map[string]string
	// Buckets are those that exist, in Region, and whether each is public. Without it, see [Server.Serve].
	Buckets map[string]bool
	// StrictSignals refuses the signals that AWS would: to a resource
	// that has not been set, is of the wrong Type, or is not in progress.
	StrictSignals bool
	// OnSignal hears of each signal before its sender is answered, and OnPublicRead of each unsigned download.
	OnSignal     func(Signal)
	OnPublicRead func(bucket string)
	// OnMissing hears of each request for something that the stand-in doesn't have.
	OnMissing func(Missing)
	// OnRoleCall hears of each request that the instance's role has signed.
	OnRoleCall func(RoleCall)
	// Latency delays every reply but IMDS's.
	Latency time.Duration
	// Bandwidth, if set, is how many bytes a second one reply gets. S3 has such a limit for each connection.
	Bandwidth int
	// Rate, if set, is how many calls CloudFormation takes in a second, by the clock in the header Simulated-Time.
	Rate int
	// InstanceID, if set, is the id in the identity document, for a test against another server.
	InstanceID string
	// Tags are the instance's. Without any, IMDS serves none.
	Tags map[string]string
	// LifecycleStates are the instance's in its group, one for each time it asks; the last stays. None is no group.
	LifecycleStates []string
	// Members are the group's other instances, which [Server.AddInstance] adds to.
	Members []string
	// NoListing has S3 answer as it does to a role without s3:ListBucket: with 403, also for a missing object.
	NoListing bool
	// NoKeepAlive closes each connection after its reply.
	NoKeepAlive bool
}

// Start listens on free ports.
func Start() (*Server, error) { return Listen("127.0.0.1:0", "127.0.0.1:0", "127.0.0.1:0") }

// Listen listens on the given addresses.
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

// Change changes the settings.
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

// isQueryCall recognises a call to CloudFormation at an address that doesn't name it.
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
