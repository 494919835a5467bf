// Command cfn-hup runs hooks when a CloudFormation stack is updated.
package main

import (
	"os"

	"example.com/cfn-bootstrap/internal/cli"
)

func main() { os.Exit(cli.Hup().Run(os.Args[1:])) }
