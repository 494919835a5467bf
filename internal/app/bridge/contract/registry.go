package contract

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/initconfig/pyvalue"
	"example.com/cfn-bootstrap/internal/app/bridge/handler"
	"example.com/cfn-bootstrap/internal/app/bridge/registry"
	"example.com/cfn-bootstrap/internal/app/bridge/schema"
	"example.com/cfn-bootstrap/internal/retry"
)

// maxCalls limits an action's callbacks and pages, in case they never end.
const maxCalls = 200

type registryEvent struct {
	Action          string          `json:"action"`
	ResourceType    string          `json:"resourceType"`
	StackID         string          `json:"stackId"`
	CallbackContext json.RawMessage `json:"callbackContext,omitempty"`
	NextToken       string          `json:"nextToken,omitempty"`
	RequestData     struct {
		LogicalID  string          `json:"logicalResourceId"`
		Properties json.RawMessage `json:"resourceProperties,omitempty"`
		Previous   json.RawMessage `json:"previousResourceProperties,omitempty"`
	} `json:"requestData"`
}

// call runs an action to its end, following its callbacks and the pages of a list.
func (t *tester) call(ctx context.Context, action string, desired, previous *document.Node) registry.Progress {
	e := registryEvent{Action: action, ResourceType: t.handler.ResourceType, StackID: stackID}
	e.RequestData.LogicalID = logicalID
	e.RequestData.Properties = served(desired)
	e.RequestData.Previous = served(previous)
	server := registry.Server{Log: t.log, Handlers: handler.Set{t.handler}, Local: true}
	var listed []json.RawMessage
	for range maxCalls {
		p := server.Handle(ctx, event(e))
		t.corrected(action, p.Corrections)
		listed = append(listed, p.ResourceModels...)
		p.ResourceModels = listed
		if p.Status != registry.InProgress && p.NextToken == "" {
			return p
		}
		e.CallbackContext = p.CallbackContext
		e.NextToken = p.NextToken
		if p.ResourceModel != nil {
			e.RequestData.Properties = served(parse(p.ResourceModel))
		}
		if err := retry.Sleep(ctx, time.Duration(p.CallbackDelaySeconds)*time.Second); err != nil {
			break
		}
	}
	return registry.Progress{Status: registry.InProgress, Message: "it never finished"}
}

// expectOutcome checks that an action finished with errorCode, which is empty for success.
func (t *tester) expectOutcome(rule string, p registry.Progress, errorCode string) {
	holds := p.ErrorCode == errorCode && p.Status != registry.InProgress
	t.expect(rule, holds, "%s", strings.Join(strings.Fields(p.Status+" "+p.ErrorCode+" "+p.Message), " "))
}

// pick returns an object with those top-level properties of model that the pointers lead into.
func pick(model *document.Node, pointers ...string) *document.Node {
	picked := &document.Node{Kind: document.Object}
	for _, f := range model.Members() {
		leadsInto := func(pointer string) bool { return strings.HasPrefix(pointer+"/", "/properties/"+f.Key+"/") }
		if slices.ContainsFunc(pointers, leadsInto) {
			picked.Fields = append(picked.Fields, f)
		}
	}
	return picked
}

func (t *tester) registryType(ctx context.Context, created, updated *document.Node) {
	identifier := t.handler.Schema.PrimaryIdentifier
	made := t.call(ctx, registry.Create, created, nil)
	t.expectOutcome("CREATE succeeds", made, "")
	if made.Status != registry.Success {
		return
	}
	model := parse(made.ResourceModel)
	id := pick(model, identifier...)
	if !slices.ContainsFunc(identifier, func(pointer string) bool { return schema.At(created, pointer) == nil }) {
		again := t.call(ctx, registry.Create, created, nil)
		t.expectOutcome("a second CREATE of the same identifier is AlreadyExists", again, "AlreadyExists")
	}
	t.reads(ctx, "CREATE", id, created)
	t.lists(ctx, "LIST has the resource after CREATE", id, true)

	desired := &document.Node{Kind: document.Object, Fields: slices.Concat(id.Fields, updated.Fields)}
	canUpdate := t.handler.Serves(registry.Update) // a type may have every property create-only
	if canUpdate {
		changed := t.call(ctx, registry.Update, desired, model)
		t.expectOutcome("UPDATE succeeds", changed, "")
		if changed.Status == registry.Success {
			t.reads(ctx, "UPDATE", id, updated)
		}
	}

	deleted := t.call(ctx, registry.Delete, id, nil)
	t.expectOutcome("DELETE succeeds", deleted, "")
	if deleted.Status != registry.Success {
		return
	}
	t.expectOutcome("READ after DELETE is NotFound", t.call(ctx, registry.Read, id, nil), "NotFound")
	t.lists(ctx, "LIST lacks the resource after DELETE", id, false)
	t.expectOutcome("DELETE after DELETE is NotFound", t.call(ctx, registry.Delete, id, nil), "NotFound")
	if canUpdate {
		late := t.call(ctx, registry.Update, desired, model)
		t.expectOutcome("UPDATE after DELETE is NotFound", late, "NotFound")
		if late.ErrorCode != "NotFound" {
			t.call(ctx, registry.Delete, id, nil) // the UPDATE may have recreated it
		}
	}
}

func (t *tester) reads(ctx context.Context, after string, id, given *document.Node) {
	p := t.call(ctx, registry.Read, id, nil)
	t.expectOutcome("READ succeeds after "+after, p, "")
	if p.Status != registry.Success {
		return
	}
	want := parse(served(given))
	got := parse(served(parse(p.ResourceModel)))
	for _, pointer := range t.handler.Schema.WriteOnly {
		schema.Remove(want, pointer)
	}
	var differing []string
	for _, f := range want.Fields {
		if !pyvalue.Equal(f.Value, got.Get(f.Key)) {
			differing = append(differing, f.Key)
		}
	}
	t.expect("READ returns the properties given to "+after, len(differing) == 0,
		"these differ: %s", strings.Join(differing, ", "))
}

func (t *tester) lists(ctx context.Context, rule string, id *document.Node, want bool) {
	if !t.handler.Serves(registry.List) {
		return
	}
	p := t.call(ctx, registry.List, nil, nil)
	found := slices.ContainsFunc(p.ResourceModels, func(model json.RawMessage) bool {
		return pyvalue.Equal(pick(parse(model), t.handler.Schema.PrimaryIdentifier...), id)
	})
	t.expect(rule, p.Status == registry.Success && found == want,
		"%s, with %d models %s", p.Status, len(p.ResourceModels), p.Message)
}
