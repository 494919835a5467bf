// Package bridge runs cfn-resource-bridge, which implements CloudFormation resources with plain scripts. It runs as a
// daemon ([Daemon]), in Lambda ([ServeLambda]), or for one event ([Invoke]).
package bridge

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/sirupsen/logrus"

	"example.com/cfn-bootstrap/initconfig"
	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/internal/app/bridge/custom"
	"example.com/cfn-bootstrap/internal/app/bridge/handler"
	"example.com/cfn-bootstrap/internal/app/bridge/registry"
	"example.com/cfn-bootstrap/internal/aws/presigned"
)

// Name is the program's name. Its log, pid file and state directory are named after it.
const Name = "cfn-resource-bridge"

// Load reads the configuration in dir. It logs the warnings, and returns the errors joined together.
func Load(dir string, log logrus.FieldLogger) (handler.Set, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	handlers, problems := handler.Load(dir)
	for _, d := range problems {
		if d.Severity == initconfig.Error {
			err = errors.Join(err, errors.New(d.Text()))
		} else {
			log.Warn(d.Text())
		}
	}
	if err != nil {
		return nil, err
	}
	return handlers, nil
}

// Reply is an answer that has not been sent.
type Reply struct {
	Body   []byte
	Failed bool
}

// Invoke runs the script for each request in an event, and returns the answers instead of sending them.
func Invoke(ctx context.Context, log logrus.FieldLogger, handlers handler.Set, event *document.Node) ([]Reply, error) {
	if registry.IsRequest(event) {
		p := registry.Server{Log: log, Handlers: handlers, Local: true}.Handle(ctx, event)
		return []Reply{{presigned.Marshal(p), p.Status == registry.Failed}}, nil
	}
	requests, err := custom.Parse(event, time.Now())
	if err != nil {
		return nil, fmt.Errorf("%s: %w (invoke takes a whole event, and test takes properties)", event.Pos.File, err)
	}
	var replies []Reply
	for _, request := range requests {
		request.Sent = time.Now() // so that a saved event doesn't count as expired
		answer := custom.Handle(ctx, log, handlers, request)
		for _, correction := range answer.Corrections {
			log.Warn(correction)
		}
		replies = append(replies, Reply{answer.Body(), answer.Status == custom.Failed})
	}
	return replies, nil
}
