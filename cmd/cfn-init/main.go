// Command cfn-init sets up a host from AWS::CloudFormation::Init.
package main

import (
	"os"

	"example.com/cfn-bootstrap/internal/cli"
)

func main() { os.Exit(cli.Init().Run(os.Args[1:])) }
