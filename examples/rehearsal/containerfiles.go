// Package rehearsal holds the Containerfiles from which cfn-rehearse builds its hosts.
package rehearsal

import _ "embed"

// AmazonLinux is the Containerfile for Amazon Linux 2023.
//
//go:embed Containerfile.al2023
var AmazonLinux string

// Ubuntu is the Containerfile for Ubuntu and Debian.
//
//go:embed Containerfile.ubuntu
var Ubuntu string
