package bridge

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/aws/aws-lambda-go/lambda"

	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/internal/app/bridge/custom"
	"example.com/cfn-bootstrap/internal/app/bridge/registry"
	"example.com/cfn-bootstrap/internal/logging"
	"example.com/cfn-bootstrap/internal/transport"
)

// ServeLambda serves events as a Lambda custom runtime (provided.al2023). It never returns.
func ServeLambda() {
	log := logging.NewStreamLogger(os.Stderr)
	handlers, err := Load(cmp.Or(os.Getenv("LAMBDA_TASK_ROOT"), "."), log)
	if err != nil {
		// Keep going: exiting would leave the stack waiting for an hour, but with no handlers each request fails at
		// once.
		log.Errorf("the configuration is broken, so no section will match: %v", err)
	}
	rt := transport.FromEnvironment()
	rt.PreloadRoots()
	responder := custom.NewResponder(log, rt, filepath.Join(os.TempDir(), Name))
	lambda.Start(func(ctx context.Context, payload json.RawMessage) (*registry.Progress, error) {
		event, err := document.ParseJSON("", payload)
		if err != nil {
			return nil, err
		}
		if registry.IsRequest(event) {
			return new(registry.Server{Log: log, Handlers: handlers, Transport: rt}.Handle(ctx, event)), nil
		}
		// An error makes Lambda deliver the event again.
		requests, err := custom.Parse(event, time.Now())
		for _, request := range requests {
			err = errors.Join(err, responder.Respond(ctx, handlers, request))
		}
		return nil, err
	})
}
