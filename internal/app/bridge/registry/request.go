package registry

import (
	"context"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/initconfig/pyvalue"
	"example.com/cfn-bootstrap/internal/app/bridge/handler"
	"example.com/cfn-bootstrap/internal/app/bridge/schema"
)

// request is one call.
type request struct {
	event             *document.Node // without its credentials
	action            string
	desired, previous *document.Node
	callback          bool
	caller            aws.Credentials
	deadline          time.Time

	schema  *schema.Schema
	secrets handler.Secrets
	stderr  string // the script's
}

// newRequest parses an event, and removes the credentials from it so that the script's input doesn't have them.
func newRequest(ctx context.Context, event *document.Node) *request {
	data := event.Get("requestData")
	r := &request{
		event:    event,
		action:   handler.Text(event, "action"),
		desired:  data.Get("resourceProperties"),
		previous: data.Get("previousResourceProperties"),
		callback: pyvalue.Truthy(event.Get("callbackContext")),
		caller:   credentials(data.Get("callerCredentials")),
		deadline: time.Now().Add(time.Minute),
		secrets:  handler.OwnSecrets(),
	}
	if !r.desired.Is(document.Object) {
		r.desired = &document.Node{Kind: document.Object}
	}
	if r.action == Read || r.action == List {
		r.deadline = time.Now().Add(30 * time.Second)
	}
	if deadline, ok := ctx.Deadline(); ok && deadline.Before(r.deadline) {
		r.deadline = deadline
	}
	r.secrets.AddAll(data.Get("typeConfiguration")) // where a type keeps its API keys
	for _, pointer := range []string{"requestData/callerCredentials", "requestData/providerCredentials"} {
		keys := credentials(schema.At(event, pointer))
		r.secrets.Add(keys.SecretAccessKey, keys.SessionToken)
		schema.Remove(event, pointer)
	}
	schema.Remove(event, "bearerToken")
	return r
}

func (r *request) addWriteOnlySecrets(models ...*document.Node) {
	for _, model := range models {
		for _, pointer := range r.schema.WriteOnly {
			for _, value := range schema.All(model, pointer) {
				r.secrets.AddAll(value)
			}
		}
	}
}

// call prepares the script's call. The script gets the caller's credentials instead of ours. Only a local call without
// caller credentials keeps ours.
func (r *request) call(local bool) handler.Call {
	call := handler.Call{Operation: r.action, Request: r.event}
	if r.caller != (aws.Credentials{}) || !local {
		call.Without = []string{
			"AWS_ACCESS_KEY", "AWS_SECRET_", "AWS_SESSION_TOKEN=", "AWS_SECURITY_TOKEN=",
			"AWS_CONTAINER_", "AWS_PROFILE=",
		}
	}
	for variable, value := range map[string]string{
		"AWS_ACCESS_KEY_ID":     r.caller.AccessKeyID,
		"AWS_SECRET_ACCESS_KEY": r.caller.SecretAccessKey,
		"AWS_SESSION_TOKEN":     r.caller.SessionToken,
		"AWS_REGION":            handler.Text(r.event, "region"),
		"AWS_DEFAULT_REGION":    handler.Text(r.event, "region"),
	} {
		if value != "" {
			call.Env = append(call.Env, variable+"="+value)
		}
	}
	return call
}

// check converts the properties to the schema's types, and returns an error for a request that the script should never
// see.
func (r *request) check() error {
	r.schema.Convert(r.desired)
	r.schema.Convert(r.previous)
	switch r.action {
	case Create:
		for _, pointer := range r.schema.ReadOnly {
			if schema.At(r.desired, pointer) != nil && !r.callback {
				return failf("InvalidRequest", "%s is read-only", pointer)
			}
		}
	case Update:
		for _, pointer := range slices.Concat(r.schema.PrimaryIdentifier, r.schema.CreateOnly) {
			before := schema.At(r.previous, pointer)
			after := schema.At(r.desired, pointer)
			if before != nil && after != nil && !pyvalue.Equal(before, after) {
				return failf("NotUpdatable", "%s cannot be changed", pointer)
			}
		}
	default: // READ, DELETE and LIST carry little more than the identifier
		if missing := r.missingIdentifier(r.desired); missing != "" && r.action != List {
			return failf("NotFound", "the request has no %s", missing)
		}
		return nil
	}
	if r.callback {
		return nil // a callback carries the model that we returned, without its write-only properties
	}
	if err := r.schema.Validate(r.desired); err != nil {
		return failure{"InvalidRequest", err.Error()}
	}
	return nil
}

func (r *request) missingIdentifier(model *document.Node) string {
	for _, pointer := range r.schema.PrimaryIdentifier {
		if schema.At(model, pointer) == nil {
			return pointer
		}
	}
	return ""
}
