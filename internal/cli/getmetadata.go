package cli

import (
	"context"
	"fmt"

	"example.com/cfn-bootstrap/initconfig/document"
	"example.com/cfn-bootstrap/initconfig/pyvalue"
	"example.com/cfn-bootstrap/internal/app/metadata"
	"example.com/cfn-bootstrap/internal/app/session"
	"example.com/cfn-bootstrap/internal/format/options"
)

// GetMetadata returns cfn-get-metadata.
func GetMetadata() Command {
	p := (&options.Program{
		Name:    "cfn-get-metadata",
		Summary: "print a CloudFormation resource's Metadata",
		Usage:   []string{"--stack STACK --resource ID [options]"},
		Description: "Prints a resource's Metadata as JSON, or the part of it at a key. " +
			"Text is printed without quotes.",
		Example: "cfn-get-metadata --stack demo --resource WebServer --key App.Version",
	}).Init()
	var aws session.AWS
	p.StringVarP(&aws.Stack, "stack", "s", "", "the `STACK`'s name or ARN")
	resource := p.StringP("resource", "r", "", "the resource's logical `ID`")
	key := p.StringP("key", "k", "", "print only the value at this dotted `PATH`; \\. is a literal dot")
	defineAWSFlags(p, &aws)
	verbose := p.BoolP("verbose", "v", false, "log in detail")
	p.Freeze()
	var fromTags bool
	defineTagsFlag(p, "CFN_GET_METADATA", &fromTags)

	return Command{p, func(ctx context.Context) error {
		s := session.New(session.Options{Program: p.Name, LogName: session.InitLog, Verbose: *verbose, AWS: aws})
		warnOfEnv(s, p.ReadEnv())
		if fromTags {
			if err := readTags(ctx, s, resource); err != nil {
				return logged(s, err)
			}
		}
		m, err := metadata.Load(ctx, s, metadata.Source{Resource: *resource})
		if err != nil {
			return logged(s, err)
		}
		switch value := pyvalue.Lookup(m.Root, *key); {
		case value == nil:
			return logged(s, fmt.Errorf("the Metadata of %s has no key %s", *resource, *key))
		case value.Kind == document.String:
			_, err = fmt.Println(value.Text)
		default:
			_, err = fmt.Printf("%s\n", pyvalue.IndentedJSON(value))
		}
		return err
	}}
}
