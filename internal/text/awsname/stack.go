package awsname

import (
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/arn"
)

// StackName returns the name in a stack's ARN, or a name as it is.
func StackName(stack string) string {
	parsed, err := arn.Parse(stack)
	if err != nil {
		return stack
	}
	name, _, _ := strings.Cut(strings.TrimPrefix(parsed.Resource, "stack/"), "/")
	return name
}
