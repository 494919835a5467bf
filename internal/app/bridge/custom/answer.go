package custom

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sirupsen/logrus"

	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/initconfig/pyvalue"
	"example.com/cfn-bootstrap/internal/app/bridge/handler"
	"example.com/cfn-bootstrap/internal/app/bridge/schema"
	"example.com/cfn-bootstrap/internal/aws/presigned"
	"example.com/cfn-bootstrap/internal/guard"
)

// The values of [Answer.Status].
const (
	Success = "SUCCESS"
	Failed  = "FAILED"
)

const (
	// failedCreatePrefix prefixes the physical id of a failed Create, so that the Delete that follows can skip the
	// script.
	failedCreatePrefix = "cfn-resource-bridge:create-failed:"
	maxID              = 1024
)

// Answer is the response to a custom resource request.
type Answer struct {
	Status     string
	Reason     string                     `json:",omitempty"`
	PhysicalID string                     `json:"PhysicalResourceId"`
	StackID    string                     `json:"StackId"`
	RequestID  string                     `json:"RequestId"`
	LogicalID  string                     `json:"LogicalResourceId"`
	NoEcho     bool                       `json:",omitempty"`
	Data       map[string]json.RawMessage `json:",omitempty"`

	// Corrections lists the rules that the script broke, and that the bridge corrected. It is not sent.
	Corrections []string `json:"-"`
}

// Handle runs a request's script and returns the answer. Any failure, even a panic, becomes a FAILED answer. The answer
// always fits CloudFormation's size limit.
func Handle(ctx context.Context, log logrus.FieldLogger, handlers handler.Set, r *Request) Answer {
	a := Answer{Status: Success, StackID: r.StackID, RequestID: r.RequestID, LogicalID: r.LogicalID}
	if r.Type != Create {
		a.PhysicalID = r.PhysicalID
	}
	if err := guard.Call(func() error { return a.run(ctx, log, handlers, r) }); err != nil {
		a.fail(err.Error())
	}
	if a.PhysicalID == "" && a.Status == Failed {
		a.PhysicalID = failedCreatePrefix + r.RequestID
	}
	a.PhysicalID = cmp.Or(a.PhysicalID, r.RequestID)
	if body, fits := a.fit(); !fits {
		a.fail(fmt.Sprintf("the script's Data makes the response %d bytes long, "+
			"and CloudFormation takes at most 4,096", len(body)))
	}
	return a
}

func (a *Answer) fail(reason string) {
	a.Status = Failed
	a.Reason = reason
	a.Data = nil
}

// Body returns the response, with its Reason shortened to fit.
func (a Answer) Body() []byte {
	body, _ := a.fit()
	return body
}

func (a Answer) fit() ([]byte, bool) {
	return presigned.Fit(a.Reason, func(reason string) []byte {
		a.Reason = reason
		return presigned.Marshal(a)
	})
}

func (a *Answer) run(ctx context.Context, log logrus.FieldLogger, handlers handler.Set, r *Request) error {
	h, matched := handlers.Match(r.ResourceType, r.ServiceToken)
	switch {
	case r.Type == Delete && strings.HasPrefix(r.PhysicalID, failedCreatePrefix):
		return nil
	case r.Type != Create && r.Type != Update && r.Type != Delete:
		return fmt.Errorf("unknown RequestType %q", r.Type)
	case !matched:
		return fmt.Errorf("no section of cfn-resource-bridge's configuration matches the type %s and its ServiceToken",
			r.ResourceType)
	case time.Now().After(r.deadline()):
		return fmt.Errorf("the request expired at %s, so its script was not run",
			r.deadline().UTC().Format(time.RFC3339))
	}
	if h.Schema != nil {
		if err := r.applySchema(h.Schema); err != nil {
			return err
		}
	}
	ctx, cancel := handler.WithAnswerDeadline(ctx, r.deadline(), "the request's ServiceTimeout")
	defer cancel()
	a.fill(r, h.Run(ctx, log, handler.Call{Operation: r.Type, Request: r.event}))
	return nil
}

// applySchema converts the properties to the schema's types, and validates all but ServiceToken and ServiceTimeout.
func (r *Request) applySchema(s *schema.Schema) error {
	properties := r.event.Get("ResourceProperties")
	s.Convert(properties)
	s.Convert(r.event.Get("OldResourceProperties"))
	own := slices.DeleteFunc(slices.Clone(properties.Members()), func(f document.Field) bool {
		return f.Key == "ServiceToken" || f.Key == "ServiceTimeout"
	})
	return s.Validate(&document.Node{Kind: document.Object, Fields: own})
}

// fill completes the answer from the script's result.
func (a *Answer) fill(r *Request, result handler.Result) {
	secrets := r.secrets()
	a.NoEcho = strings.EqualFold(result.Text("NoEcho"), "true")
	a.Data = map[string]json.RawMessage{}
	data := result.Output.Get("Data")
	for _, f := range data.Members() {
		a.addData(f.Key, f.Value)
	}
	if a.NoEcho {
		secrets.AddAll(data)
	}
	a.Reason = result.Reason("Reason", secrets)

	id := result.Text("PhysicalResourceId")
	switch {
	case r.Type == Delete && id != "" && id != r.PhysicalID:
		a.Corrections = append(a.Corrections, "a Delete must not change the PhysicalResourceId")
	case len(id) <= maxID:
		a.PhysicalID = cmp.Or(id, a.PhysicalID)
	case result.Err == nil:
		a.fail(fmt.Sprintf("the script's PhysicalResourceId is %d bytes long, "+
			"and CloudFormation takes at most 1,024", len(id)))
	}
	for _, f := range result.Output.Members() {
		if !slices.Contains([]string{"PhysicalResourceId", "Data", "Reason", "NoEcho"}, f.Key) {
			a.Corrections = append(a.Corrections,
				fmt.Sprintf("the output may have only PhysicalResourceId, Data, Reason and NoEcho, not %q", f.Key))
		}
	}
	if result.Err != nil {
		a.fail(a.Reason)
	} else if pyvalue.Truthy(data) && data.Kind != document.Object {
		a.PhysicalID = cmp.Or(a.PhysicalID, r.RequestID)
		a.fail(fmt.Sprintf("the script's Data must be an object, not %s", data.Kind))
	}
}

// addData adds a value under dotted keys, since Fn::GetAtt doesn't look inside objects.
func (a *Answer) addData(key string, value *document.Node) {
	switch {
	case value.Kind == document.Object:
		for _, f := range value.Fields {
			a.addData(key+"."+f.Key, f.Value)
		}
	case slices.ContainsFunc(value.Items, isContainer):
		for i, item := range value.Items {
			a.addData(key+"."+strconv.Itoa(i), item)
		}
	case value.Kind == document.String:
		a.Data[key] = presigned.Marshal(value.Text)
	case value.Kind == document.Number:
		a.Data[key] = json.RawMessage(value.Text)
	default:
		a.Data[key] = json.RawMessage(pyvalue.JSON(value))
	}
}

func isContainer(n *document.Node) bool { return n.Kind == document.Object || n.Kind == document.List }
