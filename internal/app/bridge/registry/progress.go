package registry

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/initconfig/pyvalue"
	"example.com/cfn-bootstrap/internal/app/bridge/handler"
	"example.com/cfn-bootstrap/internal/app/bridge/schema"
)

func isErrorCode(code string) bool {
	return slices.Contains([]string{
		"NotUpdatable", "InvalidRequest", "AccessDenied", "InvalidCredentials", "AlreadyExists", "NotFound",
		"ResourceConflict", "Throttling", "ServiceLimitExceeded", "NotStabilized", "GeneralServiceException",
		"ServiceInternalError", "NetworkFailure", "InternalFailure", "InvalidTypeConfiguration",
		"UnauthorizedTaggingOperation",
	}, code)
}

// interpret fills in p from the script's result, correcting what it can to follow the protocol's rules.
func (r *request) interpret(result handler.Result, p *Progress) error {
	status := cmp.Or(result.Text("status"), Success)
	p.Message = result.Reason("message", r.secrets)
	code := result.Text("errorCode")
	if result.Err != nil || status == Failed {
		if code != "" && !isErrorCode(code) {
			p.Corrections = append(p.Corrections, fmt.Sprintf("%q is not one of the protocol's error codes", code))
		}
		if !isErrorCode(code) {
			code = "InternalFailure"
		}
		return failure{code, cmp.Or(p.Message, "the script gave no message")}
	}
	if code != "" {
		p.Corrections = append(p.Corrections, "an errorCode goes only with a failure")
	}

	p.Status = status
	switch {
	case status != Success && status != InProgress:
		return fmt.Errorf("the script's status must be SUCCESS, IN_PROGRESS or FAILED, not %q", status)
	case status == InProgress && (r.action == Read || r.action == List):
		return fmt.Errorf("%s must never be IN_PROGRESS", r.action)
	case status == InProgress:
		// Always set a context, because that is what marks the next call as a callback.
		p.CallbackContext = json.RawMessage(`{"inProgress": true}`)
		if context := result.Output.Get("callbackContext"); context.Is(document.Object) && len(context.Fields) > 0 {
			p.CallbackContext = json.RawMessage(pyvalue.JSON(context))
		} else if pyvalue.Truthy(context) {
			return fmt.Errorf("the script's callbackContext must be an object, not %s", context.Kind)
		}
		delay, _ := strconv.Atoi(result.Text("callbackDelaySeconds")) // absent means no delay
		p.CallbackDelaySeconds = max(delay, 0)
	case r.action == List:
		return r.interpretList(result, p)
	}
	return r.interpretModel(result.Output.Get("resourceModel"), p)
}

func (r *request) interpretList(result handler.Result, p *Progress) error {
	p.NextToken = result.Text("nextToken")
	p.ResourceModels = []json.RawMessage{}
	models := result.Output.Get("resourceModels")
	if !pyvalue.Truthy(models) {
		return nil
	}
	if models.Kind != document.List {
		return fmt.Errorf("the script's resourceModels must be a list, not %s", models.Kind)
	}
	for _, model := range models.Items {
		if missing := r.missingIdentifier(model); missing != "" {
			return fmt.Errorf("a model in the script's resourceModels lacks its primaryIdentifier %s", missing)
		}
		p.Corrections = append(p.Corrections, r.clean(model)...)
		p.ResourceModels = append(p.ResourceModels, json.RawMessage(pyvalue.JSON(model)))
	}
	return nil
}

func (r *request) interpretModel(model *document.Node, p *Progress) error {
	given := pyvalue.Truthy(model)
	switch {
	case r.action == Delete && p.Status == Success:
		if given {
			p.Corrections = append(p.Corrections, "a successful DELETE has no resourceModel")
		}
		return nil
	case !given && r.action == Read:
		return fmt.Errorf("the script printed no resourceModel for %s", Read)
	case !given:
		model = r.desired
		r.clean(model)
	case model.Kind != document.Object:
		return fmt.Errorf("the script's resourceModel must be an object, not %s", model.Kind)
	default:
		p.Corrections = append(p.Corrections, r.clean(model)...)
	}
	if missing := r.missingIdentifier(model); missing != "" && p.Status == Success {
		return fmt.Errorf("the script's resourceModel lacks its primaryIdentifier %s", missing)
	}
	for _, pointer := range r.schema.PrimaryIdentifier {
		asked := cmp.Or(schema.At(r.previous, pointer), schema.At(r.desired, pointer))
		got := schema.At(model, pointer)
		if r.action == Update && asked != nil && got != nil && !pyvalue.Equal(asked, got) {
			return fmt.Errorf("an UPDATE must not change the primaryIdentifier %s", pointer)
		}
	}
	p.ResourceModel = json.RawMessage(pyvalue.JSON(model))
	return nil
}

// clean converts a model to the schema's types, and removes its nulls and write-only properties. It returns a
// correction for each kind of removal.
func (r *request) clean(model *document.Node) (corrections []string) {
	r.schema.Convert(model)
	if removed := removeNulls(model); removed {
		corrections = append(corrections, "a model must have no nulls")
	}
	for _, pointer := range r.schema.WriteOnly {
		if removed := schema.Remove(model, pointer); removed {
			corrections = append(corrections, "a model must not have the write-only "+pointer)
		}
	}
	return corrections
}

func removeNulls(n *document.Node) bool {
	size := len(n.Fields) + len(n.Items)
	n.Fields = slices.DeleteFunc(n.Fields, func(f document.Field) bool { return f.Value.Kind == document.Null })
	n.Items = slices.DeleteFunc(n.Items, func(item *document.Node) bool { return item.Kind == document.Null })
	removed := size > len(n.Fields)+len(n.Items)
	for _, f := range n.Fields {
		removed = removeNulls(f.Value) || removed
	}
	for _, item := range n.Items {
		removed = removeNulls(item) || removed
	}
	return removed
}
