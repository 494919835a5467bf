package custom

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"time"

	"github.com/sirupsen/logrus"

	"example.com/cfn-bootstrap/internal/app/bridge/handler"
	"example.com/cfn-bootstrap/internal/aws/presigned"
	"example.com/cfn-bootstrap/internal/state/stored"
)

const putTimeout = 2 * time.Minute

// Responder answers requests, running each one's script only once. It is safe for concurrent use.
type Responder struct {
	log   logrus.FieldLogger
	http  http.RoundTripper
	store store
}

// NewResponder returns a responder that keeps its answers under dir.
func NewResponder(log logrus.FieldLogger, rt http.RoundTripper, dir string) *Responder {
	return &Responder{log, rt, newStore(dir)}
}

// Close removes the responder's temporary files.
func (r *Responder) Close() { r.store.stage.Close() }

// Prune removes the saved answers that are too old to be asked for again.
func (r *Responder) Prune() { r.store.prune() }

// Respond runs the request's script and sends the answer to CloudFormation. If the request has been run before, it
// sends the saved answer instead. It returns nil once the answer is delivered, even if the script failed. The script is
// stopped early enough to answer before ctx's deadline.
func (r *Responder) Respond(ctx context.Context, handlers handler.Set, request *Request) error {
	if err := request.checkResponseURL(); err != nil {
		return fmt.Errorf("%s is not run: %w", request, err)
	}
	response, err := r.store.load(request)
	switch {
	case err == nil:
		r.log.Infof("%s has been run before; sending the same answer", request)
	case stored.IsNewer(err):
		return fmt.Errorf("%s is not run again, and its answer can't be sent: %w", request, err)
	default:
		if !errors.Is(err, fs.ErrNotExist) {
			r.log.Warnf("%s may have been run before: %v", request, err)
		}
		response = r.answer(ctx, handlers, request).Body()
		if err := r.store.save(request, response); err != nil {
			r.log.Warnf("if %s is delivered again, it will run again: %v", request, err)
		}
	}
	ctx, cancel := context.WithTimeout(ctx, putTimeout)
	defer cancel()
	if err := presigned.Put(ctx, r.http, r.log, request.responseURL, response); err != nil {
		return fmt.Errorf("cannot answer %s: %w", request, err)
	}
	return nil
}

func (r *Responder) answer(ctx context.Context, handlers handler.Set, request *Request) Answer {
	if deadline, ok := ctx.Deadline(); ok {
		var cancel context.CancelFunc
		ctx, cancel = handler.WithAnswerDeadline(ctx, deadline, "the function's own timeout")
		defer cancel()
	}
	r.log.Infof("Running %s", request)
	a := Handle(ctx, r.log, handlers, request)
	for _, correction := range a.Corrections {
		r.log.Warnf("%s: %s", request, correction)
	}
	if a.Status == Failed {
		r.log.Errorf("%s failed: %s", request, a.Reason)
	} else {
		r.log.Infof("%s succeeded", request)
	}
	return a
}
