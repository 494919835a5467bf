// Package custom implements CloudFormation's protocol for custom resources.
package custom

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"time"

	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/initconfig/pyvalue"
	"example.com/cfn-bootstrap/internal/app/bridge/handler"
	"example.com/cfn-bootstrap/internal/aws/s3"
)

// The request types.
const (
	Create = "Create"
	Update = "Update"
	Delete = "Delete"
)

// Request is one request from CloudFormation.
type Request struct {
	Type                          string
	RequestID, StackID, LogicalID string
	PhysicalID                    string
	ResourceType, ServiceToken    string
	// Sent is the best estimate of when CloudFormation sent the request.
	Sent time.Time

	responseURL string
	event       *document.Node
	// hash identifies the request. RequestId is not enough, because a retried deployment may reuse it.
	hash string
}

// Parse returns the requests in an event, which may be a bare request, an SNS envelope, or a Lambda event with Records.
// arrived is used as their Sent time, unless SNS gives an earlier one.
func Parse(event *document.Node, arrived time.Time) ([]*Request, error) {
	if records := event.Get("Records"); records.Is(document.List) && len(records.Items) > 0 {
		var requests []*Request
		for _, record := range records.Items {
			found, err := Parse(record.Get("Sns"), arrived)
			if err != nil {
				return nil, err
			}
			requests = append(requests, found...)
		}
		return requests, nil
	}
	if message := event.Get("Message"); message.Is(document.String) && event.Get("RequestType") == nil {
		sent, err := time.Parse(time.RFC3339, handler.Text(event, "Timestamp"))
		if err == nil && sent.Before(arrived) {
			arrived = sent
		}
		event, err = document.ParseJSON("", []byte(message.Text))
		if err != nil {
			return nil, fmt.Errorf("the SNS message is not a request: %w", err)
		}
	}
	for _, key := range []string{"RequestType", "RequestId", "StackId", "LogicalResourceId"} {
		if handler.Text(event, key) == "" {
			return nil, fmt.Errorf("this is not a request from CloudFormation: it has no %s", key)
		}
	}
	sum := sha256.Sum256([]byte(pyvalue.JSON(event)))
	text := func(key string) string { return handler.Text(event, key) }
	r := &Request{
		Type:         text("RequestType"),
		RequestID:    text("RequestId"),
		StackID:      text("StackId"),
		LogicalID:    text("LogicalResourceId"),
		PhysicalID:   text("PhysicalResourceId"),
		ResourceType: text("ResourceType"),
		ServiceToken: cmp.Or(handler.Text(event.Get("ResourceProperties"), "ServiceToken"), text("ServiceToken")),
		Sent:         arrived,
		responseURL:  text("ResponseURL"),
		event:        event,
		hash:         hex.EncodeToString(sum[:]),
	}
	return []*Request{r}, nil
}

// String names the request for a log.
func (r *Request) String() string {
	return fmt.Sprintf("%s of %s (request %s)", r.Type, r.LogicalID, r.RequestID)
}

// Resource returns a key that is the same for all requests about one resource.
func (r *Request) Resource() string { return r.StackID + "|" + r.LogicalID }

// deadline is when CloudFormation stops waiting.
func (r *Request) deadline() time.Time {
	seconds, err := strconv.Atoi(handler.Text(r.event.Get("ResourceProperties"), "ServiceTimeout"))
	if err != nil || seconds < 1 || seconds > 3600 {
		seconds = 3600
	}
	return r.Sent.Add(time.Duration(seconds) * time.Second)
}

// checkResponseURL returns an error unless the ResponseURL is an https URL of S3. Otherwise anyone who can publish a
// request could aim our PUT at any server.
func (r *Request) checkResponseURL() error {
	u, err := url.Parse(r.responseURL)
	if err == nil && u.Scheme == "https" && u.User == nil && cmp.Or(u.Port(), "443") == "443" {
		if _, ok := s3.Parse(u); ok {
			return nil
		}
	}
	return errors.New("its ResponseURL is not an https URL of S3")
}

// secrets returns the values that a script receives, and that must stay out of logs.
func (r *Request) secrets() handler.Secrets {
	_, query, _ := strings.Cut(r.responseURL, "?")
	secrets := handler.OwnSecrets()
	secrets.Add(r.responseURL, query)
	for parameter := range strings.SplitSeq(query, "&") {
		name, value, _ := strings.Cut(parameter, "=")
		if strings.HasSuffix(name, "Signature") || strings.HasSuffix(name, "Token") {
			secrets.Add(value)
		}
	}
	return secrets
}
