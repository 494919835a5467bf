// Command cfn-resource-bridge serves CloudFormation's custom resources and registry types with scripts.
package main

import (
	"os"

	"example.com/cfn-bootstrap/internal/bridge/cli"
)

func main() { os.Exit(cli.Run(os.Args[1:])) }
