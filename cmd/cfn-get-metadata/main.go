// Command cfn-get-metadata prints a CloudFormation resource's Metadata.
package main

import (
	"os"

	"example.com/cfn-bootstrap/internal/cli"
)

func main() { os.Exit(cli.GetMetadata().Run(os.Args[1:])) }
