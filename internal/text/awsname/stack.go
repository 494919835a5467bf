package awsname

import (
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/arn"
)

// StackName returns the stack's name, given either its ARN or its name.
func StackName(stack string) string {
	parsed, err := arn.Parse(stack)
	if err != nil {
		return stack
	}
	name, _, _ := strings.Cut(strings.TrimPrefix(parsed.Resource, "stack/"), "/")
	return name
}
