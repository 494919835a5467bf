// Package registry implements version 2.0.0 of the handler protocol for CloudFormation's registry resource types.
package registry

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/sirupsen/logrus"

	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/internal/app/bridge/handler"
	"example.com/cfn-bootstrap/internal/app/bridge/schema"
	"example.com/cfn-bootstrap/internal/guard"
)

// The actions.
const (
	Create = "CREATE"
	Read   = "READ"
	Update = "UPDATE"
	Delete = "DELETE"
	List   = "LIST"
)

// The statuses.
const (
	Success    = "SUCCESS"
	Failed     = "FAILED"
	InProgress = "IN_PROGRESS"
)

// Progress is a handler's answer.
type Progress struct {
	Status               string            `json:"status"`
	ErrorCode            string            `json:"errorCode,omitempty"`
	Message              string            `json:"message,omitempty"`
	CallbackContext      json.RawMessage   `json:"callbackContext,omitempty"`
	CallbackDelaySeconds int               `json:"callbackDelaySeconds,omitempty"`
	ResourceModel        json.RawMessage   `json:"resourceModel,omitempty"`
	ResourceModels       []json.RawMessage `json:"resourceModels,omitzero"`
	NextToken            string            `json:"nextToken,omitempty"`

	// Corrections lists the rules that the script broke, and that the bridge corrected. It is not sent.
	Corrections []string `json:"-"`
}

// failure is an error with the code that CloudFormation gets.
type failure struct{ code, message string }

func (f failure) Error() string { return f.message }

func failf(code, format string, args ...any) error {
	return failure{code, fmt.Sprintf(format, args...)}
}

// IsRequest reports whether event is a registry request, as opposed to a custom resource's.
func IsRequest(event *document.Node) bool {
	return event.Get("action") != nil && event.Get("RequestType") == nil
}

// Server serves registry types.
type Server struct {
	Log      logrus.FieldLogger
	Handlers handler.Set
	// Transport is used to send the provider's logs.
	Transport http.RoundTripper
	// Local is for calls made outside Lambda. A script may then use this process's credentials if the request has none,
	// and no logs are sent.
	Local bool
}

// Handle runs a request's script and returns the answer. Any failure, even a panic, becomes a FAILED answer. If ctx has
// a deadline, Handle returns before it.
func (s Server) Handle(ctx context.Context, event *document.Node) Progress {
	stream, wantsLog := providerStream(event)
	r := newRequest(ctx, event)
	var p Progress
	err := guard.Call(func() error { return s.run(ctx, r, &p) })
	for _, correction := range p.Corrections {
		s.Log.Warn(correction)
	}
	if err != nil {
		f, ok := errors.AsType[failure](err)
		if !ok {
			f = failure{"InternalFailure", err.Error()}
		}
		s.Log.Infof("%s failed with %s: %s", r.action, f.code, f.message)
		p = Progress{Status: Failed, ErrorCode: f.code, Message: f.message, Corrections: p.Corrections}
	}
	if wantsLog && !s.Local {
		s.sendLog(ctx, stream, r, p)
	}
	return p
}

func (s Server) run(ctx context.Context, r *request, p *Progress) error {
	resourceType := handler.Text(r.event, "resourceType")
	h, matched := s.Handlers.Match(resourceType, "")
	switch {
	case !slices.Contains([]string{Create, Read, Update, Delete, List}, r.action):
		return failf("InvalidRequest", "unknown action %q", r.action)
	case !matched:
		return fmt.Errorf("no section of cfn-resource-bridge's configuration matches the type %s", resourceType)
	case !h.IsRegistryType():
		return fmt.Errorf("[%s] needs a schema with a typeName to serve a registry type", h.Name)
	}
	r.schema = h.Schema
	if err := r.check(); err != nil {
		return err
	}
	ctx, cancel := handler.WithAnswerDeadline(ctx, r.deadline,
		"the time limit for one call; answer IN_PROGRESS for longer work")
	defer cancel()
	result := h.Run(ctx, s.Log, r.call(s.Local))
	r.stderr = result.Stderr
	r.addWriteOnlySecrets(r.desired, r.previous, result.Output.Get("resourceModel"))
	r.addWriteOnlySecrets(schema.All(result.Output, "resourceModels/*")...)
	return r.interpret(result, p)
}
