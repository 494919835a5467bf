// Command cfn-bootstrap is all the helpers in one file. It is the one that it is called as.
package main

import (
	"os"

	"example.com/cfn-bootstrap/internal/cli"
)

func main() { os.Exit(cli.Bootstrap(os.Args)) }
