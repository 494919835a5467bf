package cfn

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"io"
	"math"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"example.com/cfn-bootstrap/internal/aws/imds"
)

// withIdentity makes the SDK authenticate with an instance's identity. It sends a GET that asks for JSON, which is the
// only kind of request known to work that way.
func withIdentity(id imds.Identity) func(*cloudformation.Options) {
	return func(o *cloudformation.Options) {
		o.Protocol = jsonQuery{o.Protocol}
		document := base64.StdEncoding.EncodeToString(id.Document)
		o.HTTPSignerV4 = identitySigner("CFN_V1 " + document + ":" + id.Signature)
	}
}

type identitySigner string

func (header identitySigner) SignHTTP(
	_ context.Context, _ aws.Credentials, req *http.Request, _, _, _ string, _ time.Time,
	_ ...func(*v4.SignerOptions),
) error {
	req.Header.Set("Authorization", string(header))
	return nil
}

// jsonQuery adapts the SDK's query protocol to send GET requests and read JSON replies.
type jsonQuery struct{ smithyhttp.ClientProtocol }

func (p jsonQuery) SerializeRequest(
	ctx context.Context, op *smithy.OperationSchema, in smithy.Serializable, req *smithyhttp.Request,
) error {
	form := req.Clone()
	if err := p.ClientProtocol.SerializeRequest(ctx, op, in, form); err != nil {
		return err
	}
	parameters, err := io.ReadAll(form.GetStream())
	if err != nil {
		return err
	}
	req.Method = http.MethodGet
	req.URL.Path = form.URL.Path
	req.URL.RawQuery = string(parameters) + "&ContentType=JSON"
	req.Header.Set("Accept", "application/json")
	return nil
}

type jsonReply struct {
	Error                         *struct{ Code, Message, Type string }
	DescribeStackResourceResponse struct {
		DescribeStackResourceResult struct {
			StackResourceDetail *struct {
				StackID, PhysicalResourceID, Metadata *string
				ResourceStatus                        types.ResourceStatus
				LastUpdatedTimestamp                  float64
			}
		}
	}
}

func (p jsonQuery) DeserializeResponse(
	ctx context.Context, op *smithy.OperationSchema, registry *smithy.TypeRegistry,
	resp *smithyhttp.Response, out smithy.Deserializable,
) error {
	body, err := io.ReadAll(resp.Body)
	if err != nil {
		return err
	}
	var reply jsonReply
	err = json.Unmarshal(body, &reply)
	succeeded := resp.StatusCode/100 == 2
	switch {
	case err == nil && reply.Error != nil:
		refused := &smithy.GenericAPIError{Code: reply.Error.Code, Message: reply.Error.Message}
		if reply.Error.Type == "Receiver" {
			refused.Fault = smithy.FaultServer
		}
		return refused
	case !succeeded: // the service's front end may answer in XML
		resp.Body = io.NopCloser(bytes.NewReader(body))
		return p.ClientProtocol.DeserializeResponse(ctx, op, registry, resp, out)
	case err != nil && len(body) > 0:
		return errGarbled
	}
	described, ok := out.(*cloudformation.DescribeStackResourceOutput)
	d := reply.DescribeStackResourceResponse.DescribeStackResourceResult.StackResourceDetail
	if ok && d != nil {
		described.StackResourceDetail = &types.StackResourceDetail{
			StackId:              d.StackID,
			PhysicalResourceId:   d.PhysicalResourceID,
			Metadata:             d.Metadata,
			ResourceStatus:       d.ResourceStatus,
			LastUpdatedTimestamp: aws.Time(time.UnixMicro(int64(math.Round(d.LastUpdatedTimestamp * 1e6)))),
		}
	}
	return nil
}
