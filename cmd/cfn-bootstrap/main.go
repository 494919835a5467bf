// Command cfn-bootstrap is all the helpers in one executable. The name that it is called by, or else its first
// argument, selects the helper.
package main

import (
	"os"

	"example.com/cfn-bootstrap/internal/cli"
)

func main() { os.Exit(cli.Bootstrap(os.Args)) }
