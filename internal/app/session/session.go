// Package session holds what every command needs: the logs, the host's paths, the AWS clients and the masking of
// secrets.
package session

import (
	"context"
	"fmt"
	"os"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/sirupsen/logrus"

	"example.com/cfn-bootstrap/internal/aws/autoscaling"
	"example.com/cfn-bootstrap/internal/aws/cfn"
	"example.com/cfn-bootstrap/internal/aws/imds"
	"example.com/cfn-bootstrap/internal/logging"
	"example.com/cfn-bootstrap/internal/logging/progress"
	"example.com/cfn-bootstrap/internal/secret"
	"example.com/cfn-bootstrap/internal/sys/paths"
	"example.com/cfn-bootstrap/internal/sys/proc"
	"example.com/cfn-bootstrap/internal/transport"
)

// The logs' names, under /var/log.
const (
	InitLog    = "cfn-init.log"
	CommandLog = "cfn-init-cmd.log"
	HupLog     = "cfn-hup.log"
)

// AWS says how to reach CloudFormation, and about which stack.
type AWS struct {
	cfn.Options
	Proxies transport.Proxies
}

// Options describe a session.
type Options struct {
	Program string
	// LogName is the name of the log file. If it is empty, only warnings and errors are shown, on stderr.
	LogName string
	Verbose bool
	AWS     AWS
}

// Session holds the logs, paths and clients of one invocation of a program.
type Session struct {
	AWS      AWS
	Paths    paths.Var
	Log      *logrus.Logger
	LogFile  *logging.File // nil without a LogName
	Progress *progress.Monitor
	Runner   *proc.Runner
	IMDS     *imds.Client
	// HTTP uses the proxies in the environment, and not those in AWS.Proxies.
	HTTP *transport.Transport
	// Secrets resolves secret references on demand. Redactor then masks their values, including in Log and in Runner's
	// output.
	Secrets  *secret.Resolver
	Redactor *secret.Redactor

	stack  *cfn.Client
	warned sync.Map
}

// New returns a session. It makes no network request, and writes nothing unless o.LogName is set.
func New(o Options) *Session {
	s := &Session{
		AWS: o.AWS, Paths: paths.FromEnvironment(), HTTP: transport.FromEnvironment(),
		Progress: progress.New(os.Stderr), Redactor: &secret.Redactor{},
	}
	if o.LogName != "" {
		s.Paths.Prepare()
		s.LogFile = &logging.File{Path: s.Paths.Log(o.LogName), Fallback: s.Progress}
	}
	s.Log = logging.NewLogger(s.LogFile, s.Progress, o.Program, o.Verbose)
	logging.Redact(s.Log, s.Redactor)
	s.Secrets = s.newResolver(s.readSecrets)
	s.Runner = &proc.Runner{Log: s.Log, Redactor: s.Redactor, OnOutput: s.Progress.Alive}
	s.IMDS = imds.New(s.Log)
	s.maskCredentials()
	return s
}

// As returns a session that shares s's logs and secrets, but has other AWS settings.
func (s *Session) As(aws AWS) *Session {
	other := &Session{
		AWS: aws, Paths: s.Paths, Log: s.Log, LogFile: s.LogFile, Progress: s.Progress, Runner: s.Runner,
		IMDS: s.IMDS, HTTP: s.HTTP, Secrets: s.Secrets, Redactor: s.Redactor,
	}
	other.maskCredentials()
	return other
}

// CloudFormation returns the client for the stack. It creates the client on first use, and is not safe for concurrent
// use until then.
func (s *Session) CloudFormation() (*cfn.Client, error) {
	if s.stack != nil {
		return s.stack, nil
	}
	rt, err := s.HTTP.Via(s.AWS.Proxies)
	if err != nil {
		return nil, err
	}
	client, err := cfn.New(s.AWS.Options, rt, s.IMDS, s.Log)
	if err != nil {
		return nil, err
	}
	s.stack = client
	return client, nil
}

// AutoScaling returns a client that uses the credentials that the flags name, or else the instance's role.
func (s *Session) AutoScaling() (*autoscaling.Client, error) {
	rt, err := s.HTTP.Via(s.AWS.Proxies)
	if err != nil {
		return nil, err
	}
	credentials := func(ctx context.Context) (aws.Credentials, error) {
		signer, err := s.AWS.Signer(ctx, s.IMDS)
		if err != nil {
			return aws.Credentials{}, err
		}
		return signer.Credentials(ctx)
	}
	return &autoscaling.Client{Instance: s.IMDS, Credentials: credentials, Transport: rt, Log: s.Log}, nil
}

// Region returns the stack's region if it is known without a request, and otherwise "".
func (s *Session) Region() string {
	if s.stack == nil {
		return s.AWS.Region
	}
	return s.stack.Region()
}

// LogError logs err, with the last output of the command that caused it. A nil err does nothing.
func (s *Session) LogError(err error) {
	if err != nil {
		s.Log.Error(proc.Describe(err))
	}
}

// WarnState warns that state can't be read or written, once for each distinct error. A nil err does nothing.
func (s *Session) WarnState(err error) {
	if err != nil {
		s.WarnOnce("going on without saving state: %v", err)
	}
}

// WarnOnce logs a warning, unless the session has given the same one before.
func (s *Session) WarnOnce(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	if _, said := s.warned.LoadOrStore(text, true); !said {
		s.Log.Warn(text)
	}
}
