package fakeaws

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"html"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/cfn-bootstrap/internal/format/template"
)

// Resource is a resource of the stack. An empty Type means AWS::EC2::Instance, and an empty Status UPDATE_COMPLETE.
type Resource struct {
	Type, Metadata, Status, PhysicalID string
	Updated                            time.Time
}

// Update calls change on a resource, and creates the resource if it doesn't exist. change runs under the server's lock.
func (s *Server) Update(id string, change func(*Resource)) {
	s.locked(func() {
		r := s.resources[id]
		change(&r)
		s.resources[id] = r
	})
}

// SetResources replaces all of the stack's resources at once.
func (s *Server) SetResources(resources map[string]Resource) {
	s.locked(func() { s.resources = resources })
}

// SetMetadata sets a resource's Metadata.
func (s *Server) SetMetadata(id, metadata string) {
	s.Update(id, func(r *Resource) { r.Metadata = metadata })
}

// call is one call to a Query API, such as CloudFormation's. It is answered in JSON or XML, as the caller asks.
type call struct {
	http.ResponseWriter
	url.Values
}

func (c call) inJSON() bool { return c.Get("ContentType") == "JSON" }

func (c call) refuse(code, message string) {
	c.WriteHeader(http.StatusBadRequest)
	if c.inJSON() {
		fmt.Fprintf(c, `{"Error": {"Code": %q, "Message": %q, "Type": "Sender"}}`, code, message)
		return
	}
	fmt.Fprintf(c, "<ErrorResponse><Error><Type>Sender</Type><Code>%s</Code><Message>%s</Message></Error>"+
		"</ErrorResponse>", code, html.EscapeString(message))
}

func (c call) answer(detail *resourceDetail) {
	marshal := xml.Marshal
	envelope := "<%sResponse><%[1]sResult>%s</%[1]sResult></%[1]sResponse>"
	if c.inJSON() {
		marshal = json.Marshal
		envelope = `{"%sResponse": {"%[1]sResult": {"StackResourceDetail": %s}}}`
	}
	body, err := marshal(detail)
	if err != nil {
		http.Error(c, err.Error(), http.StatusInternalServerError)
		return
	}
	fmt.Fprintf(c, envelope, c.Get("Action"), body)
}

type resourceDetail struct {
	XMLName            xml.Name `json:"-" xml:"StackResourceDetail"`
	LogicalResourceID  string   `json:"LogicalResourceId" xml:"LogicalResourceId"`
	PhysicalResourceID string   `json:"PhysicalResourceId" xml:"PhysicalResourceId"`
	ResourceType       string
	ResourceStatus     string
	Metadata           string    `json:",omitempty" xml:",omitempty"`
	Seconds            float64   `json:"LastUpdatedTimestamp" xml:"-"`
	Time               time.Time `json:"-" xml:"LastUpdatedTimestamp"`
}

// admit counts a call against Config.Rate, and reports whether it is within that limit.
func (s *Server) admit(r *http.Request, rate int) (admitted bool) {
	second, _ := strconv.ParseInt(r.Header.Get("Simulated-Time"), 10, 64)
	s.locked(func() {
		s.admitted[second]++
		admitted = rate == 0 || s.admitted[second] <= rate
	})
	return admitted
}

func (s *Server) serveCloudFormation(w http.ResponseWriter, r *http.Request, body []byte, config Config) {
	parameters, _ := url.ParseQuery(r.URL.RawQuery + "&" + string(body))
	c := call{w, parameters}
	region := config.Region
	if rest, ok := strings.CutPrefix(r.Host, "cloudformation."); ok {
		region, _, _ = strings.Cut(rest, ".")
	}
	who := signer(r, body, "cloudformation", region)
	isSender := func(id string) bool {
		document := base64.StdEncoding.EncodeToString([]byte(identityDocument(config, id)))
		return r.Header.Get("Authorization") == "CFN_V1 "+document+":"+Signature
	}
	isKnown := isSender(cmp.Or(config.InstanceID, InstanceID)) || slices.ContainsFunc(config.Members, isSender)
	if isKnown && r.Method == http.MethodGet && c.inJSON() &&
		c.Get("Version") == "2010-05-15" && r.Header.Get("Accept") == "application/json" {
		who = "identity"
	}
	action := c.Get("Action")
	id := c.Get("LogicalResourceId")
	s.record(&s.requests, "%s %s at %s by %s", action, id, r.Host, who)
	s.noteCall(who, "cloudformation:"+action, c.Get("StackName"))
	fault, replied := s.playFault(w, r, action)
	code, message, _ := strings.Cut(fault, ":")
	key, hasStack := config.resourceKey(c.Get("StackName"), id)
	var resource Resource
	var exists bool
	s.locked(func() { resource, exists = s.resources[key] })
	resource.Type = cmp.Or(resource.Type, template.InstanceType)
	resource.Status = cmp.Or(resource.Status, "UPDATE_COMPLETE")
	switch {
	case replied:
	case fault != "":
		c.refuse(code, cmp.Or(message, "injected fault"))
	case !s.admit(r, config.Rate):
		c.refuse("Throttling", "Rate exceeded")
	case who == "":
		c.refuse("SignatureDoesNotMatch", "The signature is wrong.\n\nThe Canonical String should have been\n"+
			r.Header.Get("X-Amz-Security-Token"))
	case action != "SignalResource" && action != "DescribeStackResource":
		s.noteMissing(Missing{Feature: "cloudformation:" + action})
		c.refuse("InvalidAction", action)
	case region != config.Region || !hasStack:
		c.refuse("ValidationError", fmt.Sprintf("Stack '%s' does not exist", c.Get("StackName")))
	case action == "SignalResource" && (exists || !config.StrictSignals):
		s.signalResource(c, key, resource, who, config.StrictSignals)
	case !exists:
		c.refuse("ValidationError", fmt.Sprintf("Resource %s does not exist for stack %s", id, config.Stack))
	default:
		updated := cmp.Or(resource.Updated, lastModified()).UTC()
		c.answer(&resourceDetail{
			LogicalResourceID: id, PhysicalResourceID: cmp.Or(resource.PhysicalID, InstanceID),
			ResourceType: resource.Type, ResourceStatus: resource.Status,
			Metadata: resource.Metadata, Seconds: float64(updated.UnixMilli()) / 1000, Time: updated,
		})
	}
}

// resourceKey returns the key of a resource in Server.resources, and whether its stack is served. stack is a name or an
// ARN.
func (c Config) resourceKey(stack, id string) (key string, hasStack bool) {
	isNamed := func(name string) bool { return strings.Contains("/"+stack+"/", "/"+name+"/") }
	if i := slices.IndexFunc(c.OtherStacks, isNamed); i >= 0 {
		return c.OtherStacks[i] + "/" + id, true
	}
	return id, isNamed(c.Stack)
}

func (s *Server) signalResource(c call, key string, resource Resource, who string, strict bool) {
	const maxID = 64
	signal := Signal{Resource: key, Status: c.Get("Status"), UniqueID: c.Get("UniqueId")}
	subject := "Resource " + c.Get("LogicalResourceId")
	switch {
	case strict && (signal.UniqueID == "" || len(signal.UniqueID) > maxID):
		c.refuse("ValidationError", fmt.Sprintf("UniqueId must have from 1 to %d characters", maxID))
		return
	case strict && !template.TakesSignals(resource.Type):
		c.refuse("ValidationError", subject+" is of type "+resource.Type+" and cannot be signaled")
		return
	}
	// A signal that nobody waits for is recorded too, since it may report a failure.
	s.recordSignal(signal, "%s %s from %s by %s", key, signal.Status, signal.UniqueID, who)
	if strict && !strings.HasSuffix(resource.Status, "_IN_PROGRESS") {
		c.refuse("ValidationError", subject+" is in "+resource.Status+" state and cannot be signaled")
		return
	}
	c.answer(nil)
}
