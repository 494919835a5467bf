package registry

import (
	"context"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/internal/app/bridge/handler"
	"example.com/cfn-bootstrap/internal/aws/logs"
	"example.com/cfn-bootstrap/internal/guard"
	"example.com/cfn-bootstrap/internal/text/display"
)

const (
	logTimeout = 3 * time.Second
	// These limits keep a call's log within one batch.
	maxLogLines = 5000
	maxMessage  = 4096
)

// providerStream returns the log stream to which the type's owner wants the call's log sent, or false if there is none.
// The function runs in an AWS-owned account, so the owner can't see the function's own log. The stream is named as
// AWS's plugins name it.
func providerStream(event *document.Node) (logs.Stream, bool) {
	data := event.Get("requestData")
	stream := logs.Stream{
		Region:      handler.Text(event, "region"),
		Group:       handler.Text(data, "providerLogGroupName"),
		Credentials: credentials(data.Get("providerCredentials")),
	}
	name := handler.Text(event, "awsAccountId") + "-" + stream.Region
	stack := handler.Text(event, "stackId")
	resource := handler.Text(data, "logicalResourceId")
	if stack != "" && resource != "" {
		name = stack + "/" + resource
	}
	stream.Name = strings.ReplaceAll(name, ":", "__")
	return stream, stream.Group != "" && stream.Credentials.HasKeys()
}

func credentials(n *document.Node) aws.Credentials {
	return aws.Credentials{
		AccessKeyID:     handler.Text(n, "accessKeyId"),
		SecretAccessKey: handler.Text(n, "secretAccessKey"),
		SessionToken:    handler.Text(n, "sessionToken"),
	}
}

// sendLog sends the call's log to stream. It uses at most half of the time left for answering, and only warns if it
// fails.
func (s Server) sendLog(ctx context.Context, stream logs.Stream, r *request, p Progress) {
	ctx, cancel := context.WithTimeout(ctx, min(logTimeout, time.Until(r.deadline)/2))
	defer cancel()
	if err := guard.Call(func() error { return stream.Put(ctx, s.Transport, r.logLines(p)) }); err != nil {
		s.Log.Warnf("cannot write to log group %s: %s", stream.Group, r.secrets.Mask(err.Error()))
	}
}

// logLines returns the script's standard error, what the bridge corrected, and the result.
func (r *request) logLines(p Progress) []string {
	lines := strings.Split(r.secrets.Mask(display.WithoutColour(r.stderr)), "\n")
	for _, correction := range p.Corrections {
		lines = append(lines, "corrected: "+r.secrets.Mask(correction))
	}
	result := r.secrets.Mask(strings.Join(strings.Fields(r.action+": "+p.Status+" "+p.ErrorCode+" "+p.Message), " "))
	lines = append(lines, strings.ToValidUTF8(result[:min(len(result), maxMessage)], ""))
	lines = lines[max(len(lines)-maxLogLines, 0):]
	for i, line := range lines {
		lines[i] = display.Line(strings.TrimSuffix(line, "\r"))
	}
	return lines
}
