// Command cfn-signal tells CloudFormation whether an instance is ready.
package main

import (
	"os"

	"example.com/cfn-bootstrap/internal/cli"
)

func main() { os.Exit(cli.Signal().Run(os.Args[1:])) }
